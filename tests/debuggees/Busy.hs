{-# LANGUAGE BangPatterns, MagicHash, UnboxedTuples #-}

-- | Holds a known number of 'Item's while it does what its first argument says.
--
-- > Busy MODE ITEMS
--
-- It says "ready", and then answers each line with a count that grows as long as it works.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Data.IORef
import qualified Data.Map.Strict as Map
import Foreign
import Foreign.C
import GHC.Exts (mkWeakNoFinalizer#)
import GHC.IO (IO (..))
import GHC.IORef (IORef (..))
import GHC.STRef (STRef (..))
import System.Environment (getArgs, getEnv)
import System.IO
import System.Mem (performMajorGC)
import System.Posix.Process (executeFile)
import System.Posix.Signals
import System.Process (callProcess)

data Item = Item !Int !Int

foreign import ccall unsafe "block_in_c" blockInC :: IO ()

foreign import ccall unsafe "say_ready" sayReady :: IO ()

foreign import ccall safe "sleep_in_c" sleepInC :: IO CInt

items :: Int -> Map.Map Int Item
items n = Map.fromDistinctAscList [(k, Item k 0) | k <- [1 .. n]]
{-# NOINLINE items #-}

total :: Map.Map Int Item -> Int
total = Map.foldl' (\acc (Item a b) -> acc + a + b) 0
{-# NOINLINE total #-}

-- | Replaces one item after another in a map that only this thread's registers and stack hold.
mutate :: IORef Int -> Map.Map Int Item -> IO ()
mutate steps = go 0
  where
    go :: Int -> Map.Map Int Item -> IO ()
    go !i !m = do
      when (i .&. 1023 == 0) (tick steps)
      let key = 1 + (i * 7919) `mod` Map.size m
      go (i + 1) (Map.insert key (Item key i) m)

-- | Never allocates, so the runtime cannot stop it.
spin :: Ptr Int -> Map.Map Int Item -> IO ()
spin flag m = do
  stop <- peek flag
  if stop == 0 then spin flag m else report m
{-# NOINLINE spin #-}

report :: Map.Map Int Item -> IO ()
report m = print (total m)
{-# NOINLINE report #-}

tick :: IORef Int -> IO ()
tick steps = atomicModifyIORef' steps (\n -> (n + 1, ()))

answer :: IORef Int -> IO ()
answer steps = do
  putStrLn "ready"
  requests <- lines <$> getContents
  forM_ requests (const (readIORef steps >>= print))

-- | Answers while the program holds the items and runs the action.
holding :: Int -> IORef Int -> IO () -> IO ()
holding n steps action = do
  _ <- evaluate (items n) >>= newStablePtr
  _ <- forkIO action
  answer steps

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  [mode, size] <- getArgs
  let n = read size
  steps <- newIORef 0
  case mode of
    "idle" -> holding n steps (pure ())
    "collect" -> holding n steps (forever (performMajorGC >> tick steps >> yield))
    "sleep" -> holding n steps (forever (sleepInC >>= \failed -> when (failed /= 0) (tick steps)))
    "signals" -> do
      _ <- installHandler sigUSR1 (Catch (tick steps)) Nothing
      holding n steps (newIORef 0 >>= \own -> mutate own (items 10))
    "mutate" -> do
      workers <- getNumCapabilities
      forM_ [1 .. workers] $ \w -> do
        m <- evaluate (items ((n + w - 1) `div` workers))
        forkOn w (mutate steps m)
      answer steps
    "mark" -> do
      -- The items hang from an old thread and a weak pointer, whose lists marking empties.
      onStack <- evaluate (items (n `div` 4))
      _ <- forkIO (replicateM_ maxBound sleepInC >> report onStack)
      m <- evaluate (items (n - n `div` 4))
      key@(IORef (STRef var)) <- newIORef ()
      _ <- newStablePtr key
      IO (\s -> case mkWeakNoFinalizer# var m s of (# s', _ #) -> (# s', () #))
      -- A young thread keeps the lists of threads from looking empty meanwhile.
      holding 0 steps (forever (performMajorGC >> forkIO (threadDelay 2000) >> threadDelay 2000))
    "start" -> getEnv "BUSY" >>= \busy -> callProcess busy ["brief", size]
    "become" -> getLine >> getEnv "BUSY" >>= \busy -> executeFile busy False ["brief", size] Nothing
    "stable" -> do
      pointers <- forM [1 .. 2 * n] (\k -> newStablePtr $! Item k k)
      mapM_ freeStablePtr (take n pointers)
      answer steps
    "spin" -> with 0 $ \flag -> do
      m <- evaluate (items n)
      sayReady
      spin flag m
    "unsafe" -> do
      m <- evaluate (items n)
      blockInC
      report m
    "brief" -> do
      m <- evaluate (items n)
      _ <- forkIO (mutate steps m)
      _ <- isEOF
      putStrLn "done"
    _ -> fail "unknown mode"
