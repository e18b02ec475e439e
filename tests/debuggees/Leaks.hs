{-# LANGUAGE BangPatterns #-}
{-# LANGUAGE CPP #-}
{-# OPTIONS_GHC -fno-cse #-}

-- | One leak of each common shape, chosen by the first argument, beside data that is no leak.
-- Each line of input is a number of requests to serve. The answer is "ok".
module Main where

import Control.Concurrent
import Control.Concurrent.STM
import Control.Exception (evaluate)
import Control.Monad
import qualified Data.ByteString as BS
import qualified Data.ByteString.Char8 as BC
import Data.IORef
import qualified Data.IntMap.Strict as IntMap
import qualified Data.Map as Lazy
import qualified Data.Map.Strict as Map
import Foreign.Marshal.Alloc (mallocBytes)
import Foreign.Marshal.Utils (fillBytes)
import Foreign.Ptr (Ptr)
import Foreign.StablePtr (newStablePtr)
import GHC.Conc (labelThread)
#ifdef WITH_STUB
import GHC.Debug.Stub (withGhcDebug)
#endif
import System.Environment (getArgs)
import System.IO
import System.IO.Unsafe (unsafePerformIO)
import System.Mem (performMajorGC)

#ifndef WITH_STUB
withGhcDebug :: IO a -> IO a
withGhcDebug = id
#endif

-- | Serves the request with this number.
type Handler = Int -> IO ()

data Product = Product !Int !Double

-- | The innocent data, which is complete from the start.
catalogue :: IORef (Map.Map Int Product)
catalogue = unsafePerformIO (newIORef Map.empty)
{-# NOINLINE catalogue #-}

-- | The stable pointer keeps the state of the handler alive between requests.
serve :: Handler -> IO ()
serve handler = newStablePtr handler >> go 0
  where
    go done = do
      finished <- isEOF
      unless finished $ do
        count <- readLn
        mapM_ handler [done + 1 .. done + count]
        performMajorGC
        putStrLn "ok"
        go (done + count)

newtype Streams = Streams (TVar (Lazy.Map Int Int))

openAndClose :: Streams -> Handler
openAndClose (Streams streams) n = atomically $ do
  modifyTVar streams (Lazy.insert n n)
  modifyTVar streams (Lazy.delete (n - 1))
{-# NOINLINE openAndClose #-}

data Stats = Stats {statsName :: String, statsRequests :: Int}

countRequest :: IORef Stats -> Handler
countRequest stats n = modifyIORef' stats $ \(Stats name total) -> Stats name (total + n)
{-# NOINLINE countRequest #-}

data Tally = Tally Int Int

-- | Both fields of each record refer to the whole record before it.
tallyRequest :: IORef Tally -> Handler
tallyRequest tally n = modifyIORef' tally $ \old -> Tally (sumOf old + n) (sumOf old - n)
{-# NOINLINE tallyRequest #-}

sumOf :: Tally -> Int
sumOf (Tally a b) = a + b
{-# NOINLINE sumOf #-}

countByKey :: IORef (Lazy.Map Int Int) -> Handler
countByKey counts n = modifyIORef' counts (Lazy.insertWith (+) (n `mod` 200) n)
{-# NOINLINE countByKey #-}

primes :: [Integer]
primes = iterate (+ 2) 3
{-# NOINLINE primes #-}

nextPrime :: IORef [Integer] -> Handler
nextPrime cursor n = do
  rest <- readIORef cursor
  case rest of
    prime : more | n > 0 -> prime `seq` writeIORef cursor more
    _ -> writeIORef cursor primes
{-# NOINLINE nextPrime #-}

data Row = Row !Int !BS.ByteString

keepRow :: IORef [Row] -> Handler
keepRow rows n = when (n `mod` 10 == 0) $ do
  field <- evaluate (BC.pack (show n))
  forM_ [1 .. 4] $ \i -> evaluate (BS.replicate (1000 + i) (fromIntegral n))
  let !row = Row n field
  modifyIORef' rows (row :)
{-# NOINLINE keepRow #-}

forgetToFree :: Handler
forgetToFree _ = do
  buffer <- mallocBytes 2048 :: IO (Ptr ())
  fillBytes buffer 1 2048

-- | The addition comes after the call, so each request leaves a frame.
acceptLoop :: MVar Int -> IO Int
acceptLoop requests = do
  n <- takeMVar requests
  rest <- if n < 0 then return 0 else acceptLoop requests
  return $! n + rest
{-# NOINLINE acceptLoop #-}

data Packet = Packet !Int !BS.ByteString

queuePacket :: TQueue Packet -> Handler
queuePacket outbox n = when (n `mod` 20 == 0) $ do
  let !packet = Packet n (BS.take 5000 (BC.pack (show n) <> BS.replicate 5000 0))
  atomically (writeTQueue outbox packet)
{-# NOINLINE queuePacket #-}

data Session = Session !Int ![Int]

sessionsByThread :: IORef (Map.Map ThreadId Session)
sessionsByThread = unsafePerformIO (newIORef Map.empty)
{-# NOINLINE sessionsByThread #-}

forkSession :: Handler
forkSession n = when (n `mod` 10 == 0) $ do
  done <- newEmptyMVar
  _ <- forkIO $ do
    me <- myThreadId
    modifyIORef' sessionsByThread (Map.insert me (Session n (forced [n .. n + 9])))
    putMVar done ()
  takeMVar done

forced :: [Int] -> [Int]
forced numbers = sum numbers `seq` numbers

data Environment = Environment {envVersion :: !Int, envSymbols :: !(IntMap.IntMap Int)}

-- | It needs one number, and until then keeps every environment.
newestVersion :: [Environment] -> Int
newestVersion = maximum . map (\env -> envVersion env + IntMap.size (envSymbols env))
{-# NOINLINE newestVersion #-}

newtype Diagnostics = Diagnostics (IORef Int)

reload :: Diagnostics -> Handler
reload (Diagnostics latest) n = when (n == 1) $ do
  environments <- forM [1 .. 30] $ \version ->
    evaluate (Environment version (IntMap.fromList [(i, i * version) | i <- [n .. 2000]]))
  writeIORef latest (newestVersion environments)
{-# NOINLINE reload #-}

data Claims = Claims !Int !Int !Double

cacheToken :: IORef (Map.Map Int Claims) -> Handler
cacheToken cache n = modifyIORef' cache (Map.insert n (Claims n (n + 1) (fromIntegral n)))
{-# NOINLINE cacheToken #-}

awaitReply :: MVar () -> Handler
awaitReply never n = when (n `mod` 20 == 0) $ do
  started <- newEmptyMVar
  void (forkIO (putMVar started () >> readMVar never))
  takeMVar started
{-# NOINLINE awaitReply #-}

rememberAgent :: IORef [String] -> Handler
rememberAgent agents n = when (n `mod` 10 == 0) $ do
  let agent = "Mozilla/5.0 (X11; Linux x86_64) version " ++ show (n `mod` 3)
      copy = map (\c -> if n < 0 then succ c else c) agent
  _ <- evaluate (foldr seq () copy)
  modifyIORef' agents (copy :)
{-# NOINLINE rememberAgent #-}

rememberLogin :: IORef (Map.Map Int String) -> Handler
rememberLogin logins n = do
  let region = map (\c -> if n < 0 then succ c else c) ("eu-central-" ++ show (n `mod` 3))
  _ <- evaluate (foldr seq () region)
  modifyIORef' logins (Map.insert n region)
{-# NOINLINE rememberLogin #-}

handlerFor :: String -> IO Handler
handlerFor mode = case mode of
  "tvar" -> openAndClose . Streams <$> newTVarIO Lazy.empty
  "field" -> countRequest <$> newIORef Stats {statsName = mode, statsRequests = 0}
  "records" -> tallyRequest <$> newIORef (Tally 0 0)
  "counters" -> countByKey <$> newIORef Lazy.empty
  "caf" -> nextPrime <$> newIORef primes
  "pinned" -> keepRow <$> newIORef []
  "malloc" -> return forgetToFree
  "stack" -> do
    requests <- newEmptyMVar
    acceptor <- forkIO (acceptLoop requests >>= print)
    labelThread acceptor "acceptor"
    return (putMVar requests)
  "arrays" -> queuePacket <$> newTQueueIO
  "sessions" -> return forkSession
  "environments" -> reload . Diagnostics <$> newIORef 0
  "cache" -> cacheToken <$> newIORef Map.empty
  "threads" -> awaitReply <$> newEmptyMVar
  "logins" -> rememberLogin <$> newIORef Map.empty
  "duplicates" -> rememberAgent <$> newIORef []
  "healthy" -> do
    latest <- newIORef Map.empty
    return (\n -> modifyIORef' latest (Map.insert (n `mod` 100) n))
  _ -> fail ("unknown mode " ++ mode)

main :: IO ()
main = withGhcDebug $ do
  hSetBuffering stdout LineBuffering
  [mode, products] <- getArgs
  writeIORef catalogue
    $! Map.fromList [(i, Product i (fromIntegral i)) | i <- [1 .. read products]]
  handler <- handlerFor mode
  putStrLn "ready"
  serve handler
  readIORef catalogue >>= print . Map.size
