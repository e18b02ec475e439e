-- | Waits in each of the system calls that Linux does not restart after a stop.
--
-- > Waits MILLISECONDS once|again
--
-- It says "ready", and then how each wait ended. With "again" it works between waits, and speaks
-- only of those that did not time out. A line of input sends a handled signal to each waiter.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import Foreign.C
import System.Environment (getArgs)
import System.IO

foreign import ccall safe "wait_in" waitIn :: CInt -> CInt -> IO CString

foreign import ccall unsafe "count_waits" countWaits :: CInt

foreign import ccall unsafe "signal_waiters" signalWaiters :: IO ()

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  [milliseconds, mode] <- getArgs
  speaking <- newMVar ()
  putStrLn "ready"
  let say = withMVar speaking . const . putStrLn
      wait kind = waitIn kind (read milliseconds) >>= peekCString
      again kind = forM_ [1 :: Integer ..] $ \turn -> do
        outcome <- wait kind
        when (last (words outcome) /= "timeout") (say outcome)
        evaluate (length (show [turn .. turn + 300]))
  forM_ [0 .. countWaits - 1] $ \kind ->
    forkIO (if mode == "again" then again kind else wait kind >>= say)
  requests <- lines <$> getContents
  forM_ requests (const signalWaiters)
