{-# LANGUAGE BangPatterns #-}
{-# LANGUAGE CPP #-}

-- | A batch job whose data only its main thread's stack holds. With the stub it waits for a line.
--
-- "peak N" builds N rows, drops them, and does a smaller job. The others leak for ever: "rows",
-- "bytes SIZE", and "gaps", which keeps one small pinned string in each block.
module Main (main) where

import Control.Concurrent (threadDelay)
import Control.Exception (evaluate)
import Control.Monad (when)
import qualified Data.ByteString as Bytes
import qualified Data.Map.Strict as Map
import System.Environment (getArgs)
import System.IO (hFlush, stdout)
import System.Mem (performMajorGC)
#ifdef WITH_STUB
import GHC.Debug.Stub (withGhcDebug)
#endif

data Row = Row !Int !Bytes.ByteString

fill :: (Int -> Row) -> Int -> Int -> IO (Map.Map Int Row)
fill make perNap count = go 0 Map.empty
  where
    go i !rows
      | i == count = pure rows
      | otherwise = when (i `mod` perNap == 0) (threadDelay 5000) >> go (i + 1) (Map.insert i (make i) rows)

job :: Int -> Int -> IO ()
job hold count = do
  rows <- fill (`Row` Bytes.empty) 5000 count
  performMajorGC
  threadDelay hold
  _ <- evaluate (sum [n | Row n _ <- Map.elems rows])
  performMajorGC

work :: IO ()
work = do
  arguments <- getArgs
  putStrLn "ready" >> hFlush stdout
#ifdef WITH_STUB
  _ <- getLine
#endif
  case arguments of
    ["peak", count] -> job 800000 (read count) >> job 0 (read count `div` 2)
    ["bytes", size] -> leak 20 (\i -> Row i (pinned (read size) i))
    ["gaps"] -> leak 20 (\i -> pinned 2000 i `seq` pinned 1950 i `seq` Row i (pinned 16 i))
    _ -> leak 2000 (`Row` Bytes.empty)
  where
    leak perNap make = fill make perNap maxBound >>= print . Map.size

pinned :: Int -> Int -> Bytes.ByteString
pinned size = Bytes.replicate size . fromIntegral
{-# NOINLINE pinned #-}

main :: IO ()
#ifdef WITH_STUB
main = withGhcDebug work
#else
main = work
#endif
