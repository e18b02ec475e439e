{-# LANGUAGE BangPatterns #-}
{-# LANGUAGE CPP #-}

-- | Spends its time in known places. A line such as "spin" starts that work, which goes on until
-- the program ends; "spin 500" does 500 rounds of it and answers with the seconds that they took.
#ifdef ONLY_MAIN
module Main (main) where
#else
module Main where
#endif

import Control.Concurrent (forkOn)
import Control.Exception (evaluate)
import Control.Monad (forM_, forever, void)
import Data.Bits (shiftR, xor, (.&.))
import Data.IORef (IORef, newIORef, readIORef, writeIORef)
import Foreign.C.Types (CLong (..))
import GHC.Clock (getMonotonicTime)
import System.Environment (getArgs)
import System.IO (BufferMode (LineBuffering), hSetBuffering, stdout)
import System.Mem (performMajorGC)

foreign import ccall unsafe "crunch" crunchUnsafely :: CLong -> IO CLong

foreign import ccall safe "crunch" crunchSafely :: CLong -> IO CLong

foreign import ccall unsafe "count_signals" countSignals :: IO ()

foreign import ccall unsafe "signals_seen" signalsSeen :: IO CLong

mix :: Int -> Int -> Int
mix salt x = (x `xor` (x `shiftR` 7)) * 6364136223846793005 + salt
{-# INLINE mix #-}

-- These two never allocate, so the runtime cannot stop them.
spinMuch, spinLittle :: Int -> Int -> Int
spinMuch 0 !x = x
spinMuch n !x = spinMuch (n - 1) (mix 1 x)
{-# NOINLINE spinMuch #-}
spinLittle 0 !x = x
spinLittle n !x = spinLittle (n - 1) (mix 3 x)
{-# NOINLINE spinLittle #-}

-- These two allocate at every step.
buildMuch, buildLittle :: Int -> Int -> [Int] -> [Int]
buildMuch 0 !x kept = x : kept
buildMuch n !x kept
  | n .&. 7 == 0 = buildMuch (n - 1) (mix 1 x) []
  | otherwise = buildMuch (n - 1) (mix 1 x) (x : kept)
{-# NOINLINE buildMuch #-}
buildLittle 0 !x kept = x : kept
buildLittle n !x kept
  | n .&. 7 == 0 = buildLittle (n - 1) (mix 3 x) []
  | otherwise = buildLittle (n - 1) (mix 3 x) (x : kept)
{-# NOINLINE buildLittle #-}

outer, middle :: Int -> Int
outer x = 1 + middle x
{-# NOINLINE outer #-}
middle x = 2 + descend 10000 x
{-# NOINLINE middle #-}

descend :: Int -> Int -> Int
descend 0 x = spinMuch 4000000 x
descend n x = mix n (descend (n - 1) x)
{-# NOINLINE descend #-}

-- | Two functions in turn, so that no frame repeats the one before.
ping, pong :: Int -> Int -> Int
ping 0 x = spinMuch 4000000 x
ping n x = mix n (pong (n - 1) x)
{-# NOINLINE ping #-}
pong n x = mix 5 (ping n x)
{-# NOINLINE pong #-}

shallow :: Int -> Int
shallow x = 3 + spinMuch 1000000 x
{-# NOINLINE shallow #-}

callUnsafely, callSafely :: Int -> IO Int
callUnsafely x = (+ x) . fromIntegral <$> crunchUnsafely 1000000
{-# NOINLINE callUnsafely #-}
callSafely x = (+ x) . fromIntegral <$> crunchSafely 1000000
{-# NOINLINE callSafely #-}

oneRound :: IORef [Int] -> String -> Int -> IO ()
oneRound live work x = case work of
  "spin" -> force (spinMuch 750000 x) >> force (spinLittle 250000 x)
  "build" -> force (buildMuch 750000 x []) >> force (buildLittle 250000 x [])
  "shallow" -> force (shallow x)
  "deep" -> force (outer x)
  "mutual" -> force (ping 50000 x)
  "unsafe" -> callUnsafely x >>= force
  "safe" -> callSafely x >>= force
  "collect" -> readIORef live >>= force . take 1 >> performMajorGC
  _ -> fail ("unknown work: " ++ work)
{-# NOINLINE oneRound #-}

force :: a -> IO ()
force = void . evaluate

serve :: IORef [Int] -> [String] -> IO ()
serve live request = case request of
  ["signals"] -> signalsSeen >>= print
  ["keep"] -> do
    let numbers = [1 .. 300000]
    force (sum numbers) >> writeIORef live numbers >> putStrLn "kept"
  ["on", capability, work] -> do
    _ <- forkOn (read capability) (putStrLn "started" >> forM_ [1 ..] (oneRound live work))
    pure ()
  [work] -> putStrLn "started" >> forM_ [1 ..] (oneRound live work)
  [work, rounds] -> do
    start <- getMonotonicTime
    forM_ [1 .. read rounds] (oneRound live work)
    getMonotonicTime >>= print . subtract start
  _ -> fail ("unknown request: " ++ unwords request)

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  countSignals
  live <- newIORef []
  arguments <- getArgs
  if null arguments
    then putStrLn "ready" >> forever (getLine >>= serve live . words)
    else serve live arguments
