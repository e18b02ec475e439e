{-# LANGUAGE BangPatterns #-}
{-# LANGUAGE CPP #-}

-- | @Healthy MODE@: programs that keep much and change it all the time, but do not leak.
-- Each line of input is a number of requests to serve. The answer is "ok".
module Main where

import Control.Concurrent
import Control.Concurrent.STM
import Control.DeepSeq (force)
import Control.Exception (evaluate)
import Control.Monad
import Data.Array (Array, listArray, (!))
import Data.Array.IO (IOArray, newListArray, writeArray)
import qualified Data.ByteString.Char8 as BC
import Data.IORef
import qualified Data.IntMap.Strict as IntMap
import Data.List (foldl', sort)
import qualified Data.Map as Lazy
import qualified Data.Map.Strict as Map
import Data.Sequence (Seq, (|>))
import qualified Data.Sequence as Seq
import qualified Data.Text as Text
#ifdef WITH_STUB
import GHC.Debug.Stub (withGhcDebug)
#endif
import System.Environment (getArgs)
import System.IO
import System.Mem (performMajorGC)
import System.Timeout (timeout)

#ifndef WITH_STUB
withGhcDebug :: IO a -> IO a
withGhcDebug = id
#endif

-- | Sets a program up, and gives what serves the request with this number.
type Program = IO (Int -> IO ())

data Job = Job {jobNumber :: !Int, jobName :: !Text.Text}

job :: Int -> Job
job n = Job n (Text.pack ("job " ++ show n))

fullQueue :: Program
fullQueue = do
  queue <- newTBQueueIO 30000
  forM_ [1 .. 30000] $ \n -> atomically (writeTBQueue queue $! job n)
  return $ \n -> atomically (readTBQueue queue >>= (`seq` (writeTBQueue queue $! job n)))

window :: Program
window = do
  latest <- newIORef $! foldl' (|>) (Seq.empty :: Seq Int) [1 .. 100000]
  return $ \ !n -> modifyIORef' latest (Seq.drop 1 . (|> n))

table :: Program
table = do
  jobs <- newIORef $! Map.fromList [(Text.pack (show n), job n) | n <- [1 .. 50000]]
  return $ \n -> readIORef jobs >>= void . evaluate . Map.lookup (Text.pack (show n))

data Lru = Lru {lruByName :: !(Map.Map Text.Text Job), lruByAge :: !(IntMap.IntMap Job)}

-- | Each entry has two owners, and leaves both.
lru :: Program
lru = do
  cache <- newIORef $! foldl' add (Lru Map.empty IntMap.empty) [-20000 .. 0]
  return $ \n -> modifyIORef' cache (evict . (`add` n))
  where
    add (Lru byName byAge) n =
      let !new = job n in Lru (Map.insert (jobName new) new byName) (IntMap.insert n new byAge)
    evict cache = case IntMap.minView (lruByAge cache) of
      Just (old, rest) -> Lru (Map.delete (jobName old) (lruByName cache)) rest
      Nothing -> cache

pool :: Program
pool = do
  jobs <- newTQueueIO
  done <- newEmptyMVar
  replicateM_ 200 . forkIO . forever $ atomically (readTQueue jobs) >>= putMVar done . jobNumber
  return $ \n -> when (n `mod` 400 == 0) $ do
    atomically (writeTQueue jobs (job n))
    void (timeout 60000000 (takeMVar done))

-- | A top-level table, of which each cell is computed when it is first wanted.
squares :: Array Int Integer
squares = listArray (0, 99999) [toInteger n * toInteger n | n <- [0 .. 99999 :: Int]]
{-# NOINLINE squares #-}

memo :: Program
memo = evaluate squares >> return (\n -> void (evaluate (squares ! (n `mod` 100000))))

broadcast :: Program
broadcast = do
  news <- newBroadcastTChanIO
  listeners <- replicateM 3 (atomically (dupTChan news))
  chat <- newChan
  replicateM_ 50 (writeChan chat (job 0))
  return $ \n -> do
    atomically (writeTChan news (job n) >> mapM_ readTChan listeners)
    writeChan chat (job n) >> void (readChan chat)

-- | Short slices of one large buffer, which use all of it between them.
dictionary :: Program
dictionary = do
  let file = BC.pack (unlines [show n ++ " is a word of this dictionary" | n <- [1 .. 40000 :: Int]])
  entries <- newIORef $! Map.fromList (zip (BC.lines file) [1 :: Int ..])
  return $ \n -> readIORef entries >>= void . evaluate . Map.lookupGE (BC.pack (show n))

-- | Its values are lazy, but each is replaced whole and keeps next to nothing.
lazyValues :: Program
lazyValues = do
  labels <- newIORef $! Lazy.fromList [(n, show n) | n <- [0 .. 39999 :: Int]]
  return $ \n -> modifyIORef' labels (Lazy.insert (n `mod` 40000) (show n))

ring :: Program
ring = do
  cells <- newListArray (0, 4999) (force (map line [0 .. 4999])) :: IO (IOArray Int String)
  return $ \n -> writeArray cells (n `mod` 5000) $! force (line n)
  where
    line :: Int -> String
    line n = take 30 (cycle (show n ++ " "))

data Tree = Leaf | Branch {branchLeft :: !Tree, branchValue :: !Int, branchRight :: !Tree}

-- | The last ten versions of a tree, which share nearly all of it.
versions :: Program
versions = do
  history <- newIORef [build (16 :: Int) 1]
  return $ \n -> modifyIORef' history $ \old ->
    let new = take 10 (map (touch n) (take 1 old) ++ old) in foldr seq new new
  where
    build 0 _ = Leaf
    build depth n = Branch (build (depth - 1) (2 * n)) n (build (depth - 1) (2 * n + 1))
    touch _ Leaf = Leaf
    touch n (Branch left value right)
      | even n = Branch (touch (n `div` 2) left) (value + 1) right
      | otherwise = Branch left (value + 1) (touch (n `div` 2) right)

data Queue = Queue {queueFront :: ![Job], queueBack :: ![Job]}

-- | A queue of the program's own, whose items move from one list to the other.
twoLists :: Program
twoLists = do
  let jobs = map job [1 .. 30000]
  queue <- newIORef $! foldr seq (Queue jobs []) jobs
  return $ \n -> modifyIORef' queue (turn $! job n)
  where
    turn new (Queue [] back) = Queue (drop 1 (reverse back)) [new]
    turn new (Queue (_ : front) back) = Queue front (new : back)

-- | A lazy sort that is taken from as it goes.
ranking :: Program
ranking = do
  rest <- newIORef (sort [n * 7919 `mod` 100003 | n <- [1 .. 100000 :: Int]])
  return $ \_ -> modifyIORef' rest (drop 1)

-- | Its pages get longer whenever their numbers gain a digit.
pages :: Program
pages = do
  cache <- newIORef IntMap.empty
  return $ \n -> modifyIORef' cache (IntMap.insert (n `mod` 5000) (force ("page " ++ show n)))

-- | A cache that fills during the first 40,000 requests, and is bounded from then on.
warmUp :: Program
warmUp = do
  cache <- newIORef IntMap.empty
  return $ \n -> modifyIORef' cache (IntMap.insert (n `mod` 40000) (job n))

programs :: [(String, Program)]
programs =
  [ ("queue", fullQueue),
    ("seq", window),
    ("table", table),
    ("lru", lru),
    ("pool", pool),
    ("memo", memo),
    ("broadcast", broadcast),
    ("dictionary", dictionary),
    ("lazy", lazyValues),
    ("ring", ring),
    ("versions", versions),
    ("two-lists", twoLists),
    ("ranking", ranking),
    ("pages", pages),
    ("warm-up", warmUp)
  ]

serve :: (Int -> IO ()) -> Int -> IO ()
serve handler done = do
  finished <- isEOF
  unless finished $ do
    count <- readLn
    mapM_ handler [done + 1 .. done + count]
    performMajorGC
    putStrLn "ok"
    serve handler (done + count)
{-# NOINLINE serve #-}

main :: IO ()
main = withGhcDebug $ do
  hSetBuffering stdout LineBuffering
  [mode] <- getArgs
  handler <- join (maybe (fail ("unknown mode " ++ mode)) return (lookup mode programs))
  putStrLn "ready"
  serve handler 0
