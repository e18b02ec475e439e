-- | A compiler plugin that keeps notes on every module it sees, and never drops them.
--
-- With the option "wait" it holds the compiler, after each module, until its input ends.
module Leaky (plugin) where

import Control.Exception (evaluate)
import Control.Monad (forM_, void, when)
import Data.IORef (IORef, modifyIORef', newIORef)
import GHC.Plugins (Plugin (..), defaultPlugin, liftIO)
import System.IO (isEOF)
import System.IO.Unsafe (unsafePerformIO)

data Note = Note !Int !Int

notes :: IORef [Note]
notes = unsafePerformIO (newIORef [])
{-# NOINLINE notes #-}

plugin :: Plugin
plugin = defaultPlugin {typeCheckResultAction = \options _ env -> env <$ liftIO (leak options)}

leak :: [String] -> IO ()
leak options = do
  forM_ [1 .. 50000] $ \i -> evaluate (Note i i) >>= \note -> modifyIORef' notes (note :)
  when ("wait" `elem` options) (void isEOF)
