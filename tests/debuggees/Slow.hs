-- | A compiler plugin that spends a second of processor time in one function.
module Slow (plugin, grind) where

import Control.Exception (evaluate)
import Control.Monad (when)
import Data.Bits (shiftR, xor)
import GHC.Plugins (Plugin (..), defaultPlugin, liftIO)
import System.CPUTime (getCPUTime)

plugin :: Plugin
plugin = defaultPlugin {typeCheckResultAction = \_ _ env -> env <$ liftIO (getCPUTime >>= dawdle 1)}

dawdle :: Int -> Integer -> IO ()
dawdle seed start = do
  next <- evaluate (grind 5000000 seed)
  now <- getCPUTime
  when (now - start < 1000000000000) (dawdle next start)

grind :: Int -> Int -> Int
grind 0 x = x
grind n x = grind (n - 1) ((x `xor` (x `shiftR` 7)) * 6364136223846793005 + 1)
{-# NOINLINE grind #-}
