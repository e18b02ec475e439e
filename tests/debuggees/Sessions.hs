-- | A service that leaks: its sessions never expire, and it never forces its count of bytes sent.
--
-- It serves 20,000 requests, says "ready" and echoes its input. With an argument it first goes on
-- serving for that many ticks, which is how the chart in the README was made.
module Main (main) where

import Control.Concurrent (threadDelay)
import Control.Exception (evaluate)
import Control.Monad (forM_, when)
import Data.ByteString.Short (ShortByteString)
import qualified Data.ByteString.Short as Short
import Data.IORef (IORef, modifyIORef, modifyIORef', newIORef, writeIORef)
import qualified Data.IntMap.Strict as IntMap
import qualified Data.Map.Strict as Map
import Foreign.StablePtr (newStablePtr)
import GHC.Debug.Stub (Box (..), saveClosures, withGhcDebug)
import System.Environment (getArgs)
import System.IO (BufferMode (..), hSetBuffering, stdout)

data Session = Session !Int !ShortByteString

data Product = Product !Int !Double

data LogLine = LogLine !Int !Int !Int !Int

data Größe = Int :\ String | Größe Int Größe ShortByteString

data Service = Service
  { catalogue :: !(IntMap.IntMap Product),
    sessions :: !(IORef (Map.Map Int Session)),
    bytesSent :: !(IORef Int),
    unflushed :: !(IORef [LogLine])
  }

logIn :: Service -> Int -> IO ()
logIn service request = modifyIORef' (sessions service) (Map.insert request (Session request token))
  where
    token = Short.pack (replicate 48 (fromIntegral request))
{-# NOINLINE logIn #-}

serve :: Service -> Int -> IO ()
serve service request = do
  when (request `mod` 4 == 0) (logIn service request)
  modifyIORef (bytesSent service) (+ request)
  line <- evaluate (LogLine request 200 request 0)
  modifyIORef' (unflushed service) (line :)
  when (request `mod` 110000 == 0) (writeIORef (unflushed service) [])
{-# NOINLINE serve #-}

main :: IO ()
main = withGhcDebug $ do
  hSetBuffering stdout LineBuffering
  ticks <- sum . map read <$> getArgs
  let products = IntMap.fromList [(n, Product n 9.99) | n <- [1 .. 1000 + 200 * ticks]]
  service <- Service products <$> newIORef Map.empty <*> newIORef 0 <*> newIORef [] >>= evaluate
  _ <- evaluate (IntMap.size (catalogue service))
  _ <- newStablePtr service
  note <- evaluate (Short.pack (take (3000 + ticks) (cycle [0 .. 255])))
  let text = show ticks ++ "</script>\ESC[2J;\"é"
  saved <- evaluate (length text `seq` Größe 42 (7 :\ text) note)
  saveClosures [Box saved]
  forM_ [1 .. 20000] (serve service)
  forM_ [1 .. ticks] $ \tick -> do
    forM_ [1 .. 1000] (\n -> serve service (19000 + 1000 * tick + n))
    threadDelay 100000
  putStrLn "ready"
  interact id
