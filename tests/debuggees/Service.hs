{-# LANGUAGE BangPatterns #-}

-- | A bank that checks its own books, for the tests of the stub. It obeys one command a line.
module Main (main) where

import Control.Concurrent
import Control.Exception hiding (Handler)
import Control.Monad
import Data.IORef
import qualified Data.Map.Strict as Map
import Foreign hiding (void)
import Foreign.C
import GHC.Debug.Stub
import System.Environment
import System.Exit
import System.IO
import System.Mem
import System.Posix.Process
import System.Posix.Signals (Handler (Catch), installHandler, sigUSR2)

data Account = Account !Int !Int deriving (Eq, Ord)

data Saved = Saved !Int !Int

data Cached = Cached !Int !Int

data Phase = Phase !Int !Int

data Bank = Bank
  { books :: MVar (Map.Map Account Int)
  , transfers :: IORef Int
  , workers :: IORef [ThreadId]
  , buffers :: IORef [(ForeignPtr Word8, Int)]
  }

accounts :: Int
accounts = 5000

main :: IO ()
main = do
  hSetBuffering stdout LineBuffering
  arguments <- getArgs
  case arguments of
    ["tcp", host, port] -> withGhcDebugX (SocketAddrIp host (read port)) serve
    ["unix", path] -> withGhcDebugX (SocketAddrUnix path) serve
    ["aside"] -> do
      listening <- newEmptyMVar
      _ <- forkIO (withGhcDebug (putMVar listening () >> forever (threadDelay 1000000)))
      takeMVar listening >> serve
    _ -> withGhcDebug serve

serve :: IO ()
serve = do
  watchProcess
  let opening = Map.fromList [(Account n n, 100) | n <- [1 .. accounts]]
  bank <- Bank <$> (newMVar $! opening) <*> newIORef 0 <*> newIORef [] <*> newIORef []
  _ <- newStablePtr bank
  putStrLn "ready"
  let loop = do
        end <- isEOF
        unless end (getLine >>= obey bank . words >>= putStrLn >> loop)
  loop

obey :: Bank -> [String] -> IO String
obey bank command = case command of
  ["work", n] -> done (mapM (\i -> forkOn i (work bank i)) [1 .. read n] >>= writeIORef (workers bank))
  ["transfers"] -> show <$> readIORef (transfers bank)
  ["audit"] -> audit bank
  ["spin"] -> done (poke spinning 1 >> forkBeside spin >> awaitSpin)
  ["unspin"] -> done (poke spinning 0)
  ["block"] -> done (putStrLn "blocking" >> awaitInput)
  ["capabilities", n] -> done (setNumCapabilities (read n))
  ["collect"] -> done performMajorGC
  ["collect-often"] -> done (forkIO (forever (performMajorGC >> threadDelay 200)))
  ["fill", n] -> done (fill bank (read n))
  ["rewrite"] -> done (readIORef (buffers bank) >>= mapM_ overwrite)
  ["save", n] -> done (forM [1 .. read n] (\i -> Box <$> evaluate (Saved i i)) >>= saveClosures)
  ["cache", n] -> done (cache (read n))
  ["pause", n] -> done (pauseHolding (read n))
  ["pause-aside"] -> done (forkIO (pause >> putStrLn "went on"))
  ["resume"] -> done resume
  ["side-effects"] -> show <$> sideEffects
  ["lock", path] -> show <$> withCString path lockAndMap
  ["unlock"] -> done unlockAndUnmap
  ["fork", n] -> show . all (== Just (Exited ExitSuccess)) <$> replicateM (read n) forkAndWait
  ["daemon"] -> show <$> forkProcess (forever (threadDelay 1000000))
  ["exec"] -> getExecutablePath >>= \self -> executeFile self False [] Nothing
  "exec" : program : arguments -> executeFile program True arguments Nothing
  ["exit", n] -> exitWith (ExitFailure (read n))
  ["deadlock"] -> (newEmptyMVar >>= takeMVar) `catch` \BlockedIndefinitelyOnMVar -> pure "detected"
  ["hang"] -> newEmptyMVar >>= takeMVar
  ["await-signal"] -> done awaitSignal
  _ -> pure "what?"
  where
    done :: IO a -> IO String
    done = ("ok" <$)

-- | Moves money for ever, and keeps the keys that the map already has.
work :: Bank -> Int -> IO ()
work bank !seed = do
  let next = (seed * 1103515245 + 12345) `mod` 2147483648
      add amount = Map.updateAt (\_ balance -> Just (balance + amount))
  modifyMVar_ (books bank) $
    evaluate . add (-7) (seed `mod` accounts) . add 7 (next `mod` accounts)
  atomicModifyIORef' (transfers bank) (\n -> (n + 1, ()))
  _ <- evaluate (length (show (product [1 .. toInteger (50 + seed `mod` 50)])))
  work bank next

audit :: Bank -> IO String
audit bank = do
  readIORef (workers bank) >>= mapM_ killThread
  final <- readMVar (books bank)
  let sound = Map.valid final && Map.size final == accounts && sum final == 100 * accounts
  pure (if sound then "balanced" else "broken")

forkBeside :: IO () -> IO ThreadId
forkBeside action = myThreadId >>= threadCapability >>= \(here, _) -> forkOn (here + 1) action

-- | Never allocates, so it never yields.
spin :: IO ()
spin = poke spinning 2 >> loop
  where
    loop = isSpinning >>= \state -> when (state /= 0) loop

awaitSpin :: IO ()
awaitSpin = isSpinning >>= \state -> when (state /= 2) (yield >> awaitSpin)

-- | Keeps this many MiB of the heap alive and resident.
fill :: Bank -> Int -> IO ()
fill bank mebibytes = do
  let size = mebibytes * 1024 * 1024
  bytes <- mallocForeignPtrBytes size
  overwrite (bytes, size)
  modifyIORef (buffers bank) ((bytes, size) :)

overwrite :: (ForeignPtr Word8, Int) -> IO ()
overwrite (bytes, size) = withForeignPtr bytes (\start -> fillBytes start 1 size)

-- | Only the runtime's own list leads to these weak pointers, whose key lives.
cache :: Int -> IO ()
cache count = do
  key <- newIORef ()
  _ <- newStablePtr key
  forM_ [1 .. count] $ \i -> (newIORef $! Cached i i) >>= mkWeakIORef key . void . newStablePtr

-- | These values are alive at the pause, and at no other time.
pauseHolding :: Int -> IO ()
pauseHolding count = bracket (forM [1 .. count] (\i -> evaluate (Phase i i)) >>= newStablePtr) freeStablePtr $
  \_ -> pause >> resume

-- | Every thread is blocked, as in a deadlock, but a handler can still wake this one.
awaitSignal :: IO ()
awaitSignal = do
  arrived <- newEmptyMVar
  _ <- installHandler sigUSR2 (Catch (putMVar arrived ())) Nothing
  putStrLn "waiting" >> takeMVar arrived

-- | Without -threaded the stub cannot run during the wait, and would refuse after too many in a row.
forkAndWait :: IO (Maybe ProcessStatus)
forkAndWait = do
  yield
  forkProcess (useLoader >> performMajorGC >> performMajorGC) >>= getProcessStatus True False

foreign import ccall "&spinning" spinning :: Ptr CInt
foreign import ccall unsafe "is_spinning" isSpinning :: IO CInt
foreign import ccall unsafe "watch_process" watchProcess :: IO ()
foreign import ccall unsafe "side_effects" sideEffects :: IO CInt
foreign import ccall unsafe "lock_and_map" lockAndMap :: CString -> IO CInt
foreign import ccall unsafe "unlock_and_unmap" unlockAndUnmap :: IO ()
foreign import ccall unsafe "use_loader" useLoader :: IO ()
foreign import ccall safe "await_input" awaitInput :: IO ()
