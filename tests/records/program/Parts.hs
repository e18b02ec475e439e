{-# LANGUAGE TypeFamilies #-}

-- | Types that Records.hs unpacks from another module.
module Parts where

import Data.IORef (IORef)
import Data.Int (Int32, Int8)
import Data.Word (Word8)

data Point = Point {px :: !Double, py :: !Float, grade :: !Word8, label :: Int}

data Shape = Circle !Double | Rect !Float !Int8 Int | Blank

newtype Id = Id Int

newtype Ref a = Ref (IORef a)

newtype Wrap a = Wrap a

type Count = Int32

data family Cell a

data instance Cell Int = IntCell {low :: !Int, high :: Int}

newtype instance Cell Bool = BoolCell Id
