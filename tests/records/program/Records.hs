{-# LANGUAGE DuplicateRecordFields #-}
{-# LANGUAGE GADTs #-}
{-# LANGUAGE MagicHash #-}
{-# LANGUAGE RankNTypes #-}
{-# LANGUAGE TypeFamilies #-}
{-# LANGUAGE TypeOperators #-}
{-# LANGUAGE UnboxedTuples #-}

-- | Keeps one value of each record behind a stable pointer, with another number in each field.
-- None of the records is exported.
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad (void)
import qualified Data.ByteString.Char8 as B
import Data.IORef (newIORef)
import Data.Int (Int16, Int64, Int8)
import qualified Data.Map as M
import qualified Data.Text as T
import Data.Word (Word16, Word32, Word8)
import Foreign.C.Types (CInt)
import Foreign.Ptr (Ptr, nullPtr, plusPtr)
import Foreign.StablePtr (newStablePtr)
import GHC.Conc (TVar, newTVarIO)
import GHC.Exts (Double (D#), Double#, Int (I#), Int#)
import Parts
import System.Environment (getArgs)
import System.IO (hFlush, stdout)
import System.Mem (performGC)

data Order = Order {quantity :: !Int, customer :: Int, price :: !Double, größe :: Int, (%%) :: Int}

data Narrow = Narrow !Int8 !Float !Word16 !Word8 Int !Int64 !Int16 !Word32 !Char !(Ptr ())

data Nested = Nested
  { origin :: {-# UNPACK #-} !Point,
    ident :: !Id,
    wrapped :: !(Wrap (Wrap Id)),
    count :: !Count,
    foreignInt :: !CInt,
    pair :: {-# UNPACK #-} !(Int, Int),
    nothing :: !(),
    both :: {-# UNPACK #-} !(Int :*: Int),
    quantity :: Int
  }

data Library = Library
  { text :: {-# UNPACK #-} !T.Text,
    bytes :: {-# UNPACK #-} !B.ByteString,
    ref :: !(Ref Int),
    var :: !(TVar (M.Map Int [Either (Int, Int) (Int -> IO ())])),
    generic :: forall a. Show a => Maybe (a -> String)
  }

data Sums = Sums
  { first :: {-# UNPACK #-} !Shape,
    second :: {-# UNPACK #-} !Shape,
    optional :: {-# UNPACK #-} !(Maybe Int),
    flag :: {-# UNPACK #-} !Bool,
    after :: !Int
  }

data Families = Families {intCell :: {-# UNPACK #-} !(Cell Int), boolCell :: !(Cell Bool)}

type Fast = Int#

data Unboxed = Unboxed {fast :: Fast, tuple :: (# Int, Double# #), end :: Int}

data a :*: b = !a :*: !b

data Several
  = None
  | forall a. (Show a, Ord a) => Hidden {hidden :: a, rank :: !Int}
  | forall a b. (a ~ b) => Equal a b
  | Int :+ !Double
  | Int `Named` Int

data Indexed a where
  Numbered :: {number :: !Int, other :: Int} -> Indexed Int
  Shown :: Show b => b -> !Int -> Maybe (Int -> Int) -> Indexed Bool

keep :: a -> IO ()
keep value = evaluate value >>= void . newStablePtr
{-# NOINLINE keep #-}

main :: IO ()
main = do
  -- The compiler cannot know that this is 0, so the values are built in the heap.
  zero <- length <$> getArgs
  let n :: Num a => Int -> a
      n k = fromIntegral (zero + k)
  [a, b, c, d, e] <- mapM (evaluate . n) [1, 2, 3, 4, 5] :: IO [Int]
  whole <- evaluate (T.pack (replicate (n 9) 't'))
  cell <- newIORef a
  shared <- newTVarIO M.empty
  keep (Order (n 11) a (n 9 + 0.5) b c)
  keep (Narrow (n (-1)) (n 2 + 0.5) (n 3) (n 4) e (n (-6)) (n (-7)) (n 8) 'x' (nullPtr `plusPtr` 16))
  keep $
    Nested (Point (n 21) (n 22) (n 23) a) (Id 24) (Wrap (Wrap (Id 25))) (-26) 27 (b, c) () (d :*: e) a
  keep (Library (snd (T.splitAt 2 whole)) (B.replicate (n 5) 'b') (Ref cell) shared Nothing)
  keep (Sums (Circle (n 31)) (Rect (n 32) (n (-33)) a) (Just b) True 34)
  keep (Families (IntCell (n 41) a) (BoolCell (Id 42)))
  case (n 51, n 52) of (I# i, D# f) -> keep (Unboxed i (# a, f #) b)
  keep (Hidden a (n 61))
  keep (Equal a b)
  keep (a :+ n 62)
  keep (a `Named` b)
  keep (Numbered (n 71) a)
  keep (Shown a (n 72) Nothing)
  keep (IntCell (n 81) a)
  keep (M.singleton a b)
  keep (a, b, c)
  performGC
  putStrLn "ready"
  hFlush stdout
  getContents >>= void . evaluate . length
