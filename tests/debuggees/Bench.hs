{-# LANGUAGE BangPatterns, CPP #-}
{-# OPTIONS_GHC -Wno-unused-top-binds -fno-full-laziness #-}
-- | @Bench SHAPE MEGABYTES@ builds a heap of about that size, says "ready", and answers lines:
--
-- > gc             the seconds that one major collection takes
-- > sample         likewise, with a sample for +RTS -hT
-- > work SECONDS   for the map: how many updates it does in that time
module Main (main) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.Bits
import qualified Data.ByteString.Char8 as B
import Data.IORef
import qualified Data.List as List
import qualified Data.Map.Strict as Map
import qualified Data.Text as T
import Foreign.StablePtr
import GHC.Clock (getMonotonicTime)
import GHC.IOArray
import System.Environment
import System.Exit
import System.IO
import System.Mem
#ifdef WITH_STUB
import GHC.Debug.Stub
#endif

data Record = Record !Int !T.Text Double Record | NoRecord
data Cell = Cell !Int !(IORef Cell) | NoCell
data Node = Node !Int !(IORef Node) !(IORef Node) | NoNode

foreign import ccall safe "sample_heap" sampleHeap :: IO ()

hold :: a -> IO ()
hold = void . newStablePtr

-- | A strict list of @make 1 .. make n@.
listOf :: (Int -> a) -> Int -> [a]
listOf make = go []
  where
    go !rest 0 = rest
    go !rest n = let !x = make n in go (x : rest) (n - 1)

records :: Int -> Record
records n = List.foldl' add NoRecord [1 .. n]
  where
    add rest i = let !d = fromIntegral i in Record i (T.copy (T.pack ("customer-" ++ show i))) d rest

step :: Int -> Int -> Int
step = (+)
{-# NOINLINE step #-}

descend :: MVar () -> Int -> IO Int
descend gate 0 = putMVar gate () >> newEmptyMVar >>= \never -> hold never >> takeMVar never
descend gate depth = descend gate (depth - 1) >>= \ !below -> pure $! below + depth
{-# NOINLINE descend #-}

-- | The first half of splitmix64.
mix :: Int -> Int
mix i = let z = (i `xor` (i `shiftR` 30)) * 0x3f58476d1ce4e5b9 in (z `xor` (z `shiftR` 27)) .&. maxBound

-- | Lets @n@ objects settle in the old generation, and gives them in random order. Under +RTS -c
-- they stay where they are, however they are linked afterwards.
settled :: Int -> a -> (Int -> IO a) -> IO (Int -> IO a)
settled n none make = do
  array <- newIOArray (0, n - 1) none
  forM_ [0 .. n - 1] $ \i -> make i >>= evaluate >>= unsafeWriteIOArray array i
  performMajorGC >> performMajorGC
  forM_ [1 .. n - 1] $ \i -> do
    let j = mix i `mod` (i + 1)
    x <- unsafeReadIOArray array i
    unsafeReadIOArray array j >>= unsafeWriteIOArray array i
    unsafeWriteIOArray array j x
  pure (unsafeReadIOArray array)

scatteredList :: Int -> IO ()
scatteredList n = do
  at <- settled n NoCell (\i -> Cell i <$> newIORef NoCell)
  forM_ [1 .. n - 1] $ \i -> do
    Cell _ next <- at (i - 1)
    at i >>= writeIORef next
  at 0 >>= hold

scatteredGraph :: Int -> IO ()
scatteredGraph n = do
  at <- settled n NoNode (\i -> Node i <$> newIORef NoNode <*> newIORef NoNode)
  forM_ [1 .. n - 1] $ \i -> do
    Node _ next other <- at (i - 1)
    at i >>= writeIORef next
    at (mix (i + n) `mod` n) >>= writeIORef other
  at 0 >>= hold

-- | Each divisor is the bytes of one element.
build :: IORef (Map.Map Int Int) -> String -> Int -> IO ()
build table shape bytes = case shape of
  "map" -> writeIORef table $! Map.fromDistinctAscList [(k, k + 1) | k <- [1000 .. 999 + bytes `div` 80]]
  "list" -> evaluate (listOf (+ 1000) (bytes `div` 40)) >>= hold
  "records" -> evaluate (records (bytes `div` 136)) >>= hold
  "thunks" -> do
    total <- newIORef 0
    forM_ [1000 .. 999 + bytes `div` 32] $ \i -> modifyIORef total (`step` i)
    hold total
  "array" -> do
    let n = bytes `div` 24
    array <- newIOArray (0, n - 1) 0
    forM_ [0 .. n - 1] $ \i -> unsafeWriteIOArray array i $! i + 1000
    hold array
  "pinned" -> evaluate (listOf (\i -> B.replicate (64 + i `mod` 8) 'x') (bytes `div` 167)) >>= hold
  "stacks" -> do
    gate <- newEmptyMVar
    replicateM_ 64 $ forkIO (void (descend gate (bytes `div` 64 `div` 16))) >> takeMVar gate
  "scattered-list" -> scatteredList (bytes `div` 40)
  "scattered-graph" -> scatteredGraph (bytes `div` 64)
  _ -> die ("no shape " ++ shape)

timed :: IO () -> IO ()
timed action = do
  start <- getMonotonicTime
  action
  getMonotonicTime >>= print . subtract start

work :: IORef (Map.Map Int Int) -> Double -> IO ()
work table seconds = do
  end <- (+ seconds) <$> getMonotonicTime
  size <- Map.size <$> readIORef table
  let go !done = do
        forM_ [done .. done + 999] $ \i -> modifyIORef' table (Map.insert (1000 + mix i `mod` size) i)
        now <- getMonotonicTime
        if now < end then go (done + 1000) else print (done + 1000)
  go 0

main :: IO ()
main = withStub $ do
  hSetBuffering stdout LineBuffering
  [shape, megabytes] <- getArgs
  table <- newIORef Map.empty
  hold table
  build table shape (read megabytes * 1000000)
  performMajorGC
  putStrLn "ready"
  requests <- lines <$> getContents
  forM_ requests $ \request -> case words request of
    ["gc"] -> timed performMajorGC
    ["sample"] -> timed sampleHeap
    ["work", seconds] -> work table (read seconds)
    _ -> die ("no request " ++ request)

withStub :: IO () -> IO ()
#ifdef WITH_STUB
withStub = withGhcDebug
#else
withStub = id
#endif
