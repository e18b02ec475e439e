{-# LANGUAGE TypeApplications #-}
{-# OPTIONS_GHC -fno-full-laziness -fno-cse #-}

-- | Holds what its argument names, prints what the tests should see of it and then "ready", and
-- waits for the end of its input.
module Main (main, primes, descend, ping, pong, postpone, issue) where

import Control.Concurrent
import Control.Concurrent.STM
import Control.DeepSeq (NFData (..), force, rwhnf)
import Control.Exception (evaluate)
import Control.Monad
import qualified Data.ByteString.Char8 as B
import qualified Data.ByteString.Lazy.Char8 as BL
import qualified Data.ByteString.Short as Short
import Data.IORef
import Data.Int
import qualified Data.IntMap as IntMap
import Data.List.NonEmpty (NonEmpty (..))
import qualified Data.Map as Map
import Data.Ratio ((%))
import qualified Data.Set as Set
import qualified Data.Text as T
import qualified Data.Text.Lazy as TL
import Data.Word
import Foreign.Marshal (fillBytes, mallocBytes)
import Foreign.StablePtr (freeStablePtr, newStablePtr)
import GHC.Arr (listArray)
import GHC.Conc (ThreadStatus (..), labelThread, threadStatus)
import GHC.Debug.Stub
import Numeric.Natural (Natural)
import System.Environment (getArgs)
import System.IO
import System.Mem (performMajorGC)

data Colour = Red | Green deriving (Show)

data Tree = Leaf | Node Tree Colour Tree deriving (Show)

data Packed = Packed String !Int !Double

data Ticket = Ticket Int String

data Blob = Blob Int B.ByteString

instance NFData Colour where rnf = rwhnf

instance NFData Tree where
  rnf Leaf = ()
  rnf (Node left colour right) = rnf (left, colour, right)

main :: IO ()
main = withGhcDebug $ do
  hSetBuffering stdout LineBuffering
  arguments <- getArgs
  -- A 1 that the optimiser cannot see keeps values out of the program's image.
  let one = length (take 1 arguments)
  doomed <- newIORef Nothing
  expected <- case arguments of
    ["values"] -> values one
    ["names"] -> [] <$ names one
    ["pinned"] -> [] <$ pinned one
    ["malloc"] -> [] <$ (mallocBytes (64 * mebibyte) >>= \bytes -> fillBytes bytes 1 (64 * mebibyte))
    ["garbage"] -> [] <$ (evaluate (force [1000 * one .. 200999]) >>= newStablePtr >>= writeIORef doomed . Just)
    ["threads"] -> [] <$ threads one
    ["duplicates", copies] -> [] <$ duplicates (read copies)
    _ -> fail "no such shape"
  performMajorGC
  readIORef doomed >>= mapM_ freeStablePtr
  mapM_ putStrLn (expected ++ ["ready"])
  getContents >>= mapM_ (print . (primes !!) . length) . lines

mebibyte :: Int
mebibyte = 1024 * 1024

keep :: a -> IO ()
keep = void . newStablePtr

-- | Saves values, and returns how each should be shown: by 'show' itself, where it can.
values :: Int -> IO [String]
values one = do
  let n :: Num a => a
      n = fromIntegral one
      text = replicate one 'x' ++ "\"q\"\n\955\&1\SO\&H\128512"
      bytes = replicate one 'b' ++ "yte\0\255s"
  pairs <-
    sequence
      [ shown (n, -n, maxBound - n, minBound + n) (id @(Int, Int, Word, Int64))
      , shown (-n, -n, -n, 254 + n, 65534 + n) (id @(Int8, Int16, Int32, Word8, Word16))
      , shown [n / 10, n / 100, 1e7 * n, 1234567.5 * n, -n, 0, n / 0, 5e-324 * n] (id @[Double])
      , shown (Just (-n / 3), n * 1e10) (id @(Maybe Float, Float))
      , shown [n, 2 ^ (200 * one), -(10 ^ (38 * one))] (id @[Integer])
      , shown (n, 3 ^ (90 * one), Just (-n % 3)) (id @(Natural, Natural, Maybe Rational))
      , shown (text, last text, '\'', (), one > 0) id
      , shown (T.drop one (T.pack text), TL.fromChunks [T.pack text, T.pack text]) id
      , shown (B.drop one (B.pack bytes), Short.toShort (B.pack bytes)) id
      , shown (BL.fromChunks [B.pack bytes, B.pack text]) id
      , shown (Map.fromList [(i, Just [i]) | i <- [one .. 7]], Set.fromList [one .. 4]) id
      , shown (IntMap.fromList [(i, Left i) | i <- [-3 .. one]]) (id @(IntMap.IntMap (Either Int ())))
      , shown (Just (Map.delete one (Map.singleton 1 'a')), Just (one :| [2])) id
      , shown (iterate (\tree -> Node tree Red (Node Leaf Green Leaf)) Leaf !! (2 * one)) id
      ]
  number <- evaluate (one * 1000)
  ref <- newIORef number
  full <- newMVar ref
  empty <- newEmptyMVar :: IO (MVar ())
  var <- newTVarIO number
  long <- evaluate (force [one .. 1000])
  array <- evaluate (listArray (one, one) [number])
  packed <- evaluate (Packed [] (-number) (2.5 * n))
  let loop = number : number : loop
      others =
        [ (Box (full, empty, var), "(MVar (IORef 1000),MVar <empty>,TVar 1000)")
        , (Box long, init (show (take 20 long)) ++ ",...]")
        , (Box loop, "1000 : 1000 : <cycle>")
        , (Box packed, "Packed [] (-1000) 2.5")
        , (Box array, "array (1,1) [(1,1000)]")
        , (Box (number : postpone number), "1000 : <thunk *>")
        ]
  _ <- evaluate (loop !! (5 * one))
  saveClosures (map fst (pairs ++ others))
  pure (map snd (pairs ++ others))
  where
    shown :: (NFData a, Show a) => a -> (a -> a) -> IO (Box, String)
    shown value typed = (\whole -> (Box whole, show whole)) <$> evaluate (force (typed value))

primes :: [Int]
primes = [n | n <- [2 ..], all (\d -> n `mod` d /= 0) [2 .. n - 1]]
{-# NOINLINE primes #-}

postpone :: Int -> [Int]
postpone n = [sum [1 .. n]] -- The thunk that the tests look for.
{-# NOINLINE postpone #-}

issue :: Int -> IO [Ticket]
issue count = forM [1 .. count] (\i -> evaluate (Ticket i ""))
{-# NOINLINE issue #-}

-- | 5,000 thunks of 'postpone', 3,000 tickets, and a CAF.
names :: Int -> IO ()
names one = do
  forM [one .. 5000] (evaluate . postpone) >>= keep
  issue (3000 * one) >>= keep
  void (evaluate (primes !! (50 * one)))

-- | Of many small ByteStrings, one in each block survives.
pinned :: Int -> IO ()
pinned one = do
  blobs <- forM [one .. 2000] $ \i -> do
    pieces <- forM [1 .. 50 + one] $ \j -> evaluate (B.replicate 100 (toEnum ((i + j) `mod` 256)))
    Blob i <$> evaluate (last pieces)
  keep blobs

descend :: MVar () -> Int -> IO Int
descend gate 0 = 0 <$ takeMVar gate
descend gate n = descend gate (n - 1) >>= \below -> pure $! below + n
{-# NOINLINE descend #-}

ping, pong :: MVar () -> Int -> IO Int
ping gate n = pong gate (n - 1) >>= \below -> pure $! below + n
pong gate n
  | n <= 0 = 0 <$ takeMVar gate
  | otherwise = ping gate (n - 1) >>= \below -> pure $! below * n
{-# NOINLINE ping #-}
{-# NOINLINE pong #-}

threads :: Int -> IO ()
threads one = do
  gate <- newEmptyMVar
  open <- newTVarIO False
  keep (gate, open)
  start "deep" (descend gate (100000 * one) >>= print)
  start "mutual" (ping gate (20001 * one) >>= print)
  forM_ [one .. 300] $ \i -> start ("worker " ++ show i) (atomically (readTVar open >>= check))
  where
    start :: String -> IO () -> IO ()
    start label action = do
      thread <- forkIO action
      labelThread thread label
      let wait = threadStatus thread >>= \status -> when (status == ThreadRunning) (yield >> wait)
      wait

-- | Copies of a String, a Text, a ByteString and a small value, beside as many that differ or are shared.
duplicates :: Int -> IO ()
duplicates copies = do
  let each :: NFData a => (Int -> a) -> IO ()
      each make = forM [1 .. copies] (evaluate . force . make) >>= keep
      copy :: Int -> String -> String
      copy i = map (\c -> if i < 0 then '?' else c)
  ending <- evaluate (force (copy copies (replicate 500 'z')))
  each (`copy` "the same old string")
  each (\i -> T.pack (copy i (replicate 400 't')))
  each (\i -> B.pack (copy i (replicate 200 'b')))
  each (\i -> Just $! 123456 * signum i)
  buffer <- evaluate (T.pack (take (10 * copies) (cycle ['0' .. '9'])))
  each (\i -> T.take 10 (T.drop (10 * (i - 1)) buffer))
  each (\i -> "unique " ++ show i)
  each (\i -> toEnum (1000 + i) : ending)
