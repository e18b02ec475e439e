-- | A test suite that checks its own heap: a session that was closed must not stay alive.
module Main (main) where

import Control.Exception (bracket)
import Control.Monad (forM_, unless)
import Data.IORef
import qualified Data.Map.Strict as Map
import Foreign
import Foreign.C
import GHC.Debug.Stub (withGhcDebugUnix)
import System.Environment (getArgs)
import System.Exit (die)

data Session = Session !Int String

-- | With "--leak", the log keeps a thunk that still points at each session.
closeSession :: Bool -> IORef (Map.Map Int Session) -> IORef [Int] -> Int -> IO ()
closeSession leak sessions closed number = do
  found <- Map.lookup number <$> readIORef sessions
  modifyIORef' sessions (Map.delete number)
  let entry = maybe 0 (\(Session n name) -> n + length name) found
  if leak then modifyIORef' closed (entry :) else entry `seq` modifyIORef' closed (entry :)
{-# NOINLINE closeSession #-}

main :: IO ()
main = withGhcDebugUnix socket $ do
  leak <- elem "--leak" <$> getArgs
  sessions <- newIORef $! Map.fromList [(n, Session n (show n)) | n <- [1 .. 100]]
  closed <- newIORef []
  expectAlive 100 "Main.Session"
  forM_ [1 .. 90] (closeSession leak sessions closed)
  expectAlive 10 "Main.Session"
  -- Only what the program can still use counts as alive, so use both after the checks.
  readIORef sessions >>= print . Map.size
  readIORef closed >>= print . sum

-- What follows is the same for any test suite.

socket :: FilePath
socket = "heap-test.sock"

type Handle = Ptr ()

-- These calls must be safe ones, and the program -threaded, so that it can stop during them.
foreign import ccall "ghcdebug_error_message" message :: Handle -> IO CString
foreign import ccall "ghcdebug_target_open" open :: CString -> Handle -> Ptr Handle -> IO Handle
foreign import ccall "ghcdebug_target_close" closeTarget :: Handle -> IO ()
foreign import ccall "ghcdebug_target_freeze" freeze :: Handle -> Ptr Handle -> IO Handle
foreign import ccall "ghcdebug_heap_close" closeHeap :: Handle -> IO ()
foreign import ccall "ghcdebug_heap_examples"
  examples :: Handle -> CString -> Ptr Word64 -> CSize -> Ptr CSize -> IO Handle

result :: Storable a => (Ptr a -> IO Handle) -> IO a
result call = alloca $ \out -> call out >>= check >> peek out
  where check err = unless (err == nullPtr) (message err >>= peekCString >>= die)

-- | Fails unless exactly so many values of a constructor are alive. It counts up to 100,000.
expectAlive :: CSize -> String -> IO ()
expectAlive expected constructor = do
  alive <-
    bracket (withCString socket $ \name -> result (open name nullPtr)) closeTarget $ \target ->
      bracket (result (freeze target)) closeHeap $ \heap ->
        withCString constructor $ \key ->
          allocaArray 100000 $ \addresses -> result (examples heap key addresses 100000)
  unless (alive == expected) $
    die (show alive ++ " of " ++ constructor ++ " are alive, not " ++ show expected)
