{-# LANGUAGE CPP #-}
{-# OPTIONS_GHC -fno-full-laziness -fno-cse #-}

-- | Saves a value of each library type. For each it prints how it should be shown, a tab, and what
-- tests/inspect/probe.c should say of it. Then it prints "ready", and waits for the end of its input.
module Main (main, Order (..), Small (..), Place (..), Shape (..), Holder (..)) where

import Control.Concurrent
import Control.Concurrent.STM
import Control.DeepSeq (NFData (..), force, rwhnf)
import Control.Exception (evaluate)
import Control.Monad
import Data.Array (Array, listArray)
import qualified Data.Array.Unboxed as Unboxed
import qualified Data.ByteString.Char8 as B
import qualified Data.ByteString.Lazy.Char8 as BL
import qualified Data.ByteString.Short as Short
import Data.IORef
import Data.Int
import qualified Data.IntMap as IntMap
import qualified Data.IntSet as IntSet
import qualified Data.Map as Map
import qualified Data.Sequence as Seq
import qualified Data.Set as Set
import qualified Data.Text as T
import qualified Data.Text.Lazy as TL
import Data.Word
import Foreign (finalizerFree, mallocBytes, mallocForeignPtrBytes, newForeignPtr, newStablePtr)
import GHC.Debug.Stub
import System.Environment (getArgs)
import System.IO
import System.Mem (performMajorGC)

#ifdef HACKAGE
import Control.Concurrent.Async (async, wait)
import qualified Data.Aeson as Aeson
import qualified Data.HashMap.Strict as HashMap
import qualified Data.HashSet as HashSet
import Data.Hashable (Hashable (..))
import qualified Data.Vector as Vector
import qualified Data.Vector.Storable as Storable
import qualified Data.Vector.Unboxed as UVector
#endif

-- | A value, how it is shown, and what is known of it.
data Case = Case Box String String

data Small = Small !Int32 !Word8 !Float !Char !Int16 !Double !Bool deriving (Show)

data Place = Place {shelf :: !Word16, label :: {-# UNPACK #-} !T.Text} deriving (Show)

data Shape = Dot | !Int :* Shape deriving (Show)

data Order = Order
  { price :: !Double
  , token :: {-# UNPACK #-} !T.Text
  , small :: Maybe Small
  , body :: {-# UNPACK #-} !B.ByteString
  , place :: {-# UNPACK #-} !Place
  , short :: !Short.ShortByteString
  , total :: !Integer
  , weights :: Unboxed.UArray Int Float
  , shape :: Shape
  }
  deriving (Show)

data Holder = Holder
  { counter :: !(IORef Int)
  , events :: {-# UNPACK #-} !(Chan Int)
  , jobs :: {-# UNPACK #-} !(TBQueue Int)
  }

instance NFData Order where rnf = rwhnf

main :: IO ()
main = withGhcDebug $ do
  hSetBuffering stdout LineBuffering
  arguments <- getArgs
  -- A 1 that the optimiser cannot see keeps values out of the program's image.
  let one = length (take 1 arguments)
  cases <- sequence . concatMap ($ one) $ case arguments of
    ["records"] -> [records]
    _ -> [containers, strings, channels, hackage]
  replicateM_ (50 * one) (registerDelay 3600000000)
  _ <- newStablePtr =<< replicateM 500 (padded one)
  saveClosures [box | Case box _ _ <- cases]
  mapM_ putStrLn [text ++ "\t" ++ facts | Case _ text facts <- cases]
  _ <- newStablePtr cases
  performMajorGC
  putStrLn "ready"
  getContents >>= void . evaluate . length

-- | A new copy of one value. Its padding holds whatever the nursery held before.
padded :: Int -> IO Small
padded one = do
  _ <- evaluate (length (concatMap show [one .. 200]))
  evaluate (Small (fromIntegral one) 2 3 '4' 5 6 True)
{-# NOINLINE padded #-}

-- | Haskell's own 'show' is the oracle.
shown :: (NFData a, Show a) => String -> a -> IO Case
shown facts value = do
  whole <- evaluate (force value)
  _ <- evaluate (length (show whole))
  pure (Case (Box whole) (show whole) facts)

told :: String -> String -> IO a -> IO Case
told facts text make = (\value -> Case (Box value) text facts) <$> (make >>= evaluate)

containers :: Int -> [IO Case]
containers one =
  [ shown "list 300" [one .. 300]
  , shown "Map 300" (Map.fromList [(i, Map.singleton i ()) | i <- [one .. 300]])
  , shown "Set 300" (Set.fromList [one .. 300])
  , shown "IntMap 301" (IntMap.fromList [(7 * i, i) | i <- [-150 * one .. 150]])
  , shown "IntMap 100" (IntMap.fromList [(-i, i) | i <- [one .. 100]])
  , shown "IntSet 303" (IntSet.fromList (minBound : maxBound : [3 * i | i <- [-150 * one .. 150]]))
  , shown "IntSet 0" (IntSet.delete one (IntSet.singleton 1))
  , shown "Seq 300" (foldl (Seq.|>) Seq.empty [one .. 300])
  , shown "Seq 40" (Seq.fromList [Seq.fromList [one .. i] | i <- [0 .. 39]])
  , shown "Seq 1" (Seq.singleton one)
  , told "Seq 300, some in a thunk" "fromList [1,<elements in a thunk>,299,300]" $
      foldM (\so i -> evaluate (so Seq.|> i)) Seq.empty =<< evaluate (force [one .. 300])
  , shown "Array 5" (listArray (-2, 2 * one) "array" :: Array Int Char)
  , told "Array 2" "listArray ((0,1),(0,2)) ['a','b']" $
      evaluate (force (listArray ((0, one), (0, 2)) "ab" :: Array (Int, Int) Char))
  , told "UArray 99" "<UArray of 99>" $
      pure (Unboxed.listArray (one, 99) (cycle [True, False]) :: Unboxed.UArray Int Bool)
  ]

strings :: Int -> [IO Case]
strings one =
  [ sliced (textBytes 12) "Text" (T.take 12 . T.drop 9) (T.pack letters)
  , sliced 12 "ByteString" (B.take 12 . B.drop 9) (B.pack letters)
  , shown ("lazy Text " ++ show (textBytes 5)) (TL.fromChunks (map T.pack [take 2 letters, take 3 (drop 7 letters)]))
  , shown "lazy ByteString 5" (BL.fromChunks (map B.pack [take 2 letters, take 3 (drop 7 letters)]))
  , pointer "ForeignPtr 0" (mallocForeignPtrBytes (100 * one))
  , pointer "ForeignPtr 0" (mallocBytes (100 * one) >>= newForeignPtr finalizerFree)
  ]
  where
    letters = take (4000 * one) (cycle ['a' .. 'z'])
    sliced bytes name cut whole = evaluate whole >>= shown (name ++ " " ++ show (bytes :: Int) ++ ", a slice") . cut
    pointer facts make = (\made -> Case (Box made) (show made) facts) <$> (make >>= evaluate)

textBytes :: Int -> Int
#if MIN_VERSION_text(2,0,0)
textBytes = id
#else
textBytes = (* 2)
#endif

-- | Writes 1 to 6, reads two, and writes 7 to 300.
used :: Int -> IO channel -> (channel -> Int -> IO ()) -> (channel -> IO Int) -> IO channel
used one make write take' = do
  channel <- make
  mapM_ (write channel $!) [one .. 6]
  replicateM_ 2 (take' channel >>= evaluate)
  mapM_ (write channel $!) [7 * one .. 300]
  pure channel

channels :: Int -> [IO Case]
channels one =
  [ unread "Chan" (used one newChan writeChan readChan)
  , unread "TChan" (stm newTChanIO writeTChan readTChan)
  , unread "TQueue" (stm newTQueueIO writeTQueue readTQueue >>= settled flushTQueue)
  , unread "TBQueue" (stm (newTBQueueIO 500) writeTBQueue readTBQueue >>= settled flushTBQueue)
  , told "Chan 0" "Chan []" (used one newChan writeChan readChan >>= dupChan)
  ]
  where
    unread name = told (name ++ " 298") (name ++ " " ++ show [3 .. 300 :: Int])
    stm make write take' = used one make (\c -> atomically . write c) (atomically . take')
    -- Evaluates the queue's lists, and leaves them as they are.
    settled flush queue = queue <$ atomically ((flush queue >>= \items -> length items `seq` retry) `orElse` pure ())

records :: Int -> [IO Case]
records one =
  [ do
      packed <- evaluate (Small (-n) (254 + n) (n / 3) (toEnum (954 + one)) (-300 * n) (-2.5 * n) (one > 0))
      text <- evaluate (T.pack (replicate (4000 * one) 't'))
      bytes <- evaluate (B.replicate (4000 * one) 'b')
      shown ("Text " ++ show (textBytes 3) ++ ", a slice; ByteString 4, a slice; Text " ++ show (textBytes 1) ++ "; ShortByteString 1; UArray 2") $
        Order (9.5 * n) (T.take 3 text) (Just packed) (B.take 4 bytes) (Place n (T.singleton (T.head text)))
          (Short.toShort (B.take 1 bytes)) (10 ^ (30 * one)) (Unboxed.listArray (one, 2) [n / 2, -n]) (one :* Dot)
  , told "Chan 298; TBQueue 0" ("Holder {counter = IORef 1, events = Chan " ++ show [3 .. 300 :: Int] ++ ", jobs = TBQueue []}") $
      Holder <$> (newIORef $! one) <*> used one newChan writeChan readChan <*> newTBQueueIO 5
  ]
    ++ hackageRecords one
  where
    n :: Num a => a
    n = fromIntegral one

hackage, hackageRecords :: Int -> [IO Case]
#ifdef HACKAGE
-- | All of them have one hash.
newtype Clash = Clash Int deriving (Eq)

instance Show Clash where show (Clash number) = show number

instance NFData Clash where rnf = rwhnf

instance Hashable Clash where hashWithSalt _ _ = 7

data Stock = Stock
  { names :: !(HashSet.HashSet Int)
  , rows :: {-# UNPACK #-} !(Vector.Vector Int)
  , prices :: !(UVector.Vector Double)
  , levels :: Storable.Vector Int16
  , series :: Map.Map (Maybe Int) [UVector.Vector Float]
  }
  deriving (Show)

instance NFData Stock where rnf = rwhnf

hackage one =
  [ shown "HashMap 900" (HashMap.fromList [(i, HashMap.singleton i ()) | i <- [one .. 900]])
  , shown "HashMap 4" (HashMap.fromList [(Clash i, i) | i <- [one .. 4]])
  , shown "HashMap 0" (HashMap.delete one (HashMap.singleton 1 ()))
  , shown "Vector 3, a slice" . Vector.slice 5 3 =<< evaluate (force (Vector.enumFromN one 1000))
  , told "unboxed Vector 3, a slice" "<unboxed Vector of 3>" (UVector.slice 5 3 <$> evaluate (UVector.enumFromN one 1000))
  , told "storable Vector 9" "<storable Vector of 9>" (pure (Storable.enumFromN one 9))
  , shown "aeson Value 0" (either error id (Aeson.eitherDecode (BL.pack document)) :: Aeson.Value)
  , told "Async 0" "Async <thread *> <function *>" (async (pure one) >>= \job -> job <$ wait job)
  ]
  where
    document = "{\"a\":[" ++ show one ++ ",-0.25,1200e-5,0,1e30,123456789012345678901234567890,null],\"b\":{\"c\":\"d\",\"e\":true}}"
hackageRecords one =
  [ do
      boxed <- evaluate (force (Vector.enumFromN one 1000))
      unboxed <- evaluate (UVector.enumFromN (fromIntegral one / 2) 1000)
      shown "HashSet 5; Vector 2, a slice; unboxed Vector 3, a slice; storable Vector 4; Map 1" $
        Stock (HashSet.fromList [one .. 5]) (Vector.slice 7 2 boxed) (UVector.slice 9 3 unboxed) (Storable.enumFromN (-2) (4 * one))
          (Map.singleton Nothing [UVector.enumFromN 1.5 (2 * one)])
  ]
#else
hackage _ = []
hackageRecords _ = []
#endif
