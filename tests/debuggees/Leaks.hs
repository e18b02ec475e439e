{-# LANGUAGE BangPatterns #-}
{-# LANGUAGE CPP #-}
{-# OPTIONS_GHC -fno-cse -fno-full-laziness #-}

-- | @Leaks MODE PRODUCTS [fixed]@: one leak of each shape, beside a catalogue that is no leak.
-- With "fixed" it applies the remedy that @ghcdebug leaks@ prints. Each line of input is a number
-- of requests to serve. The answer is "ok".
module Main where

import Control.Concurrent
import Control.Concurrent.STM
import Control.DeepSeq (force)
import Control.Exception hiding (Handler)
import Control.Monad
import Data.Array.IO (IOArray, newArray, readArray, writeArray)
import qualified Data.ByteString as BS
import qualified Data.ByteString.Char8 as BC
import qualified Data.ByteString.Short as Short
import Data.IORef
import qualified Data.IntMap.Lazy as LazyIntMap
import qualified Data.IntMap.Strict as IntMap
import qualified Data.Map as Lazy
import qualified Data.Map.Strict as Map
import qualified Data.Text as Text
import Data.Word (Word8)
import Foreign.ForeignPtr (ForeignPtr, finalizeForeignPtr, newForeignPtr)
import Foreign.Marshal.Alloc (finalizerFree, free, mallocBytes)
import Foreign.Marshal.Utils (fillBytes)
import Foreign.Ptr (FunPtr, Ptr, freeHaskellFunPtr)
import Foreign.StablePtr (freeStablePtr, newStablePtr)
import GHC.Compact (Compact, compact, compactAdd)
import GHC.Conc (labelThread)
#ifdef WITH_STUB
import GHC.Debug.Stub (withGhcDebug)
#endif
import GHC.Event (getSystemTimerManager, registerTimeout, unregisterTimeout)
import System.Environment (getArgs)
import System.IO
import System.IO.Unsafe (unsafePerformIO)
import System.Mem (performMajorGC)
import System.Mem.Weak (finalize)

#ifndef WITH_STUB
withGhcDebug :: IO a -> IO a
withGhcDebug = id
#endif

data App = App
  { fixed :: Bool,
    appStreams :: TVar (Lazy.Map Int Int),
    appStats :: IORef Stats,
    appTally :: IORef Tally,
    appCounts :: IORef (Lazy.Map Int Int),
    appCursor :: IORef [Integer],
    appRows :: IORef (IntMap.IntMap Row),
    appBuffers :: IORef [ForeignPtr Word8],
    appRequests :: MVar Int,
    appOutbox :: TQueue Packet,
    appSessions :: IORef (Map.Map ThreadId Session),
    appDiagnostics :: IORef Int,
    appCache :: IORef (Map.Map Int Claims),
    appNever :: MVar (),
    appAgents :: IORef (IntMap.IntMap String),
    appTickets :: IORef (IntMap.IntMap Ticket),
    appLogins :: IORef (IntMap.IntMap Login),
    appSummaries :: IORef (IntMap.IntMap Int),
    appVisits :: IORef (IntMap.IntMap Visit),
    appEvents :: Chan Event,
    appNews :: TChan Event,
    appCleanup :: IORef (IO ()),
    appConnections :: IORef [Connection],
    appByPeer :: IORef (Map.Map Int Connection),
    appCallbacks :: IORef (IntMap.IntMap (Int -> IO ())),
    appPool :: IORef Int,
    appRegion :: IORef (Compact [Int]),
    appLog :: IORef BS.ByteString,
    appUndo :: IOArray Int [Int],
    appHistory :: IORef History,
    appLedger :: IORef Ledger,
    appWorkers :: IORef (Map.Map Int ThreadId),
    appSource :: IORef Source,
    appRecent :: IORef [Int],
    appLatest :: IORef (Map.Map Int [Int])
  }

-- | Serves the request with this number.
type Handler = App -> Int -> IO ()

data Product = Product !Int !Double

-- | The innocent data, which is complete from the start.
catalogue :: IORef (Map.Map Int Product)
catalogue = unsafePerformIO (newIORef Map.empty)
{-# NOINLINE catalogue #-}

every :: Int -> Handler -> Handler
every period handler app n = when (n `mod` period == 0) (handler app (n `div` period))

-- | The bounded tables have this many entries from the start, which requests replace in turn.
tableSize :: Int
tableSize = 4000

replace :: IORef (IntMap.IntMap a) -> Int -> a -> IO ()
replace table n !value = modifyIORef' table (IntMap.insert (n `mod` tableSize) value)

numbers :: Int -> Int -> [Int]
numbers count from = force [from .. from + count - 1]
{-# NOINLINE numbers #-}

-- Chains of thunks

openAndClose :: Handler
openAndClose app n = atomically $ do
  modify (appStreams app) (Lazy.insert n n)
  modify (appStreams app) (Lazy.delete (n - 1))
  where
    modify = if fixed app then modifyTVar' else modifyTVar

data Stats = Stats {statsName :: String, statsRequests :: Int}

countRequest :: Handler
countRequest app n
  | fixed app = modifyIORef' (appStats app) $ \(Stats name total) -> Stats name $! total + n
  | otherwise = modifyIORef' (appStats app) $ \(Stats name total) -> Stats name (total + n)
{-# NOINLINE countRequest #-}

data Tally = Tally {tallyUp :: Int, tallyDown :: Int}

-- | Both fields of each record refer to the whole record before it.
tallyRequest :: Handler
tallyRequest app n
  | fixed app = modifyIORef' (appTally app) $ \old -> (Tally $! sumOf old + n) $! sumOf old - n
  | otherwise = modifyIORef' (appTally app) $ \old -> Tally (sumOf old + n) (sumOf old - n)

sumOf :: Tally -> Int
sumOf (Tally a b) = a + b
{-# NOINLINE sumOf #-}

countByKey :: Handler
countByKey app n = modifyIORef' (appCounts app) (insertWith (+) (n `mod` 200) n)
  where
    insertWith = if fixed app then Map.insertWith else Lazy.insertWith

remember :: Handler
remember app n = modifyIORef' (appRecent app) ((if fixed app then force else id) . take 100 . (n :))
{-# NOINLINE remember #-}

-- | Fusion puts a function between each thunk and the list before it.
rememberByKey :: Handler
rememberByKey app n = modifyIORef' (appLatest app) (Map.insertWith merge (n `mod` 20) [n])
  where
    merge new old = (if fixed app then force else id) (take 5 (new ++ old))

-- Streams that something holds from their start

primes :: [Integer]
primes = iterate (+ 2) 3
{-# NOINLINE primes #-}

primesFrom :: Integer -> [Integer]
primesFrom = iterate (+ 2)
{-# NOINLINE primesFrom #-}

nextPrime :: Handler
nextPrime app n = do
  rest <- readIORef (appCursor app)
  case rest of
    prime : more -> prime `seq` writeIORef (appCursor app) more
    [] -> writeIORef (appCursor app) (if fixed app then primesFrom (toInteger n) else primes)

data Source = Yield !Int Source | Skip Source Int | Done

sourceFrom :: Int -> Source
sourceFrom n = Yield n (Skip (sourceFrom $! n + 1) n)
{-# NOINLINE sourceFrom #-}

source :: Source
source = sourceFrom 0
{-# NOINLINE source #-}

pull :: Handler
pull app n = modifyIORef' (appSource app) next
  where
    next (Yield _ rest) = rest
    next (Skip rest _) = rest
    next Done = if fixed app then sourceFrom n else source

-- | The handler wants the first job, and so keeps all that were ever taken.
runJobs :: App -> IO ()
runJobs app
  | fixed app = let !first = firstOf jobs in mapM_ step jobs `onException` print first
  | otherwise = mapM_ step jobs `onException` print (firstOf jobs)
  where
    jobs = primesFrom (if fixed app then 3 else 5)
    step job = job `seq` takeMVar (appRequests app)

-- | The same, where the stream is an element of another list.
runBatches :: App -> IO ()
runBatches app = do
  batches <- newIORef $! [jobs | not (fixed app)]
  mapM_ step jobs `onException` (readIORef batches >>= print . map firstOf)
  where
    jobs = primesFrom (if fixed app then 3 else 5)
    step job = job `seq` takeMVar (appRequests app)

firstOf :: [Integer] -> Integer
firstOf = sum . take 1
{-# NOINLINE firstOf #-}

-- Bytes

data Row = Row {rowId :: !Int, rowName :: !BS.ByteString} | ShortRow !Int !Short.ShortByteString

keepRow :: Handler
keepRow app n = do
  name <- evaluate (BC.pack (show n))
  forM_ [1 .. 4] $ \i -> evaluate (BS.replicate (1000 + i) (fromIntegral n))
  replace (appRows app) n (if fixed app then ShortRow n (Short.toShort name) else Row n name)

data Ticket = Ticket {ticketAge :: !Int, ticketId :: !BS.ByteString}

keepTicket :: Handler
keepTicket app n = replace (appTickets app) n (Ticket n (copy (BS.take 32 received)))
  where
    received = BC.pack (show n) <> BS.replicate 4000 0
    copy = if fixed app then BS.copy else id

data Login = Login {loginAge :: !Int, loginUser :: {-# UNPACK #-} !Text.Text}

keepLogin :: Handler
keepLogin app n = replace (appLogins app) n (Login n (copy (fst (Text.breakOn space form))))
  where
    space = Text.singleton ' '
    form = Text.pack (show n ++ ' ' : replicate 2000 'x')
    copy = if fixed app then Text.copy else id

appendLog :: Handler
appendLog app n = modifyIORef' (appLog app) $ \old ->
  (if fixed app then BS.take 1000 old else old) <> BS.replicate 10000 (fromIntegral n)

rememberAgent :: Handler
rememberAgent app n = do
  seen <- IntMap.lookup (1 + (n - 1) `mod` 3) <$> readIORef (appAgents app)
  replace (appAgents app) n $ case seen of
    Just known | fixed app && known == agent -> known
    _ -> force (map (\c -> if n < 0 then succ c else c) agent)
  where
    agent = "Mozilla/5.0 (X11; Linux x86_64) version " ++ show (n `mod` 3)

-- Lazy values, and functions that capture too much

summarise :: Handler
summarise app n = do
  input <- evaluate (numbers 100 n)
  modifyIORef' (appSummaries app) (insert (n `mod` tableSize) (checksum input))
  where
    insert = if fixed app then IntMap.insert else LazyIntMap.insert

checksum :: [Int] -> Int
checksum = sum
{-# NOINLINE checksum #-}

data Request = Request {requestPath :: String, requestHeaders :: [(String, String)]}

newRequest :: Int -> IO Request
newRequest n = evaluate (Request (force ('/' : show n)) $! force headers)
  where
    headers = [(fresh ("header-" ++ show i), fresh "the same in every request") | i <- [1 .. 4 :: Int]]
    fresh = map (\c -> if n < 0 then succ c else c)
{-# NOINLINE newRequest #-}

weigh :: Request -> Int
weigh request = length (requestPath request) + length (requestHeaders request)
{-# NOINLINE weigh #-}

data Visit = Visit {visitNumber :: !Int, visitWeight :: Int}

keepVisit :: Handler
keepVisit app n = do
  request <- newRequest n
  replace (appVisits app) n (if fixed app then Visit n $! weigh request else Visit n (weigh request))

analyse :: Request -> (Int, String)
analyse request = if weigh request > 0 then (weigh request, requestPath request) else (0, "")
{-# NOINLINE analyse #-}

visitOf :: Bool -> Int -> (Int, String) -> Visit
visitOf True n (!weight, _) = Visit n weight
visitOf False n analysis = Visit n (fst analysis)
{-# NOINLINE visitOf #-}

selectVisit :: Handler
selectVisit app n = newRequest n >>= replace (appVisits app) n . visitOf (fixed app) n . analyse

-- | Each computation is killed halfway, and its result is kept all the same.
abandonVisit :: Handler
abandonVisit app n = do
  request <- newRequest n
  started <- newEmptyMVar
  ended <- newEmptyMVar
  let wait = putMVar started () >> readMVar (appNever app)
      weight = unsafePerformIO (wait >> return (weigh request))
  worker <- forkFinally (evaluate weight) (const (putMVar ended ()))
  takeMVar started >> killThread worker >> takeMVar ended
  replace (appVisits app) n (if fixed app then Visit n 0 else Visit n weight)

data Environment = Environment {envVersion :: !Int, envSymbols :: !(IntMap.IntMap Int)}

-- | It needs one number, and until then keeps every environment.
newestVersion :: [Environment] -> Int
newestVersion = maximum . map (\env -> envVersion env + IntMap.size (envSymbols env))
{-# NOINLINE newestVersion #-}

reload :: Handler
reload app n = do
  environments <- forM [1 .. 3 * n] $ \version ->
    evaluate (Environment version (IntMap.fromList [(i, i * version) | i <- [n .. 2000]]))
  if fixed app
    then writeIORef (appDiagnostics app) $! newestVersion environments
    else writeIORef (appDiagnostics app) (newestVersion environments)
{-# NOINLINE reload #-}

data Ledger = Ledger {ledgerEntries :: ![Entry], ledgerText :: ![Int]}

data Entry = Entry {entryNumber :: !Int, entryTag :: Int}

tagIn :: Ledger -> Int -> Int
tagIn ledger n = n + length (ledgerEntries ledger) + length (ledgerText ledger)
{-# NOINLINE tagIn #-}

-- | The entries of the finished ledger keep its draft.
finish :: Bool -> Ledger -> Ledger
finish isFixed draft = foldr seq (Ledger entries []) entries
  where
    entries = [if isFixed then Entry n $! tagIn draft n else Entry n (tagIn draft n) | n <- [1 .. 500]]
{-# NOINLINE finish #-}

reopen :: Handler
reopen app n = writeIORef (appLedger app) $! finish (fixed app) $! Ledger [] (numbers (10000 * n) n)

addCleanup :: Handler
addCleanup app n
  | fixed app = release n
  | otherwise = modifyIORef' (appCleanup app) (>> release n)
{-# NOINLINE addCleanup #-}

release :: Int -> IO ()
release n = when (n < 0) (print n)
{-# NOINLINE release #-}

subscribe :: Handler
subscribe app n = do
  request <- newRequest n
  replace (appCallbacks app) n $
    if fixed app
      then let !weight = weigh request in \event -> release (event + weight)
      else \event -> release (event + weigh request)
{-# NOINLINE subscribe #-}

-- Channels

data Packet = Packet !Int !BS.ByteString

queuePacket :: Handler
queuePacket app n = atomically $ do
  writeTQueue (appOutbox app) $! Packet n (BC.pack (show n) <> BS.replicate 5000 0)
  when (fixed app) (void (readTQueue (appOutbox app)))

data Event = Event !Int !Int

publish :: Handler
publish app n = do
  listener <- dupChan (appEvents app)
  writeChan (appEvents app) $! Event n n
  void (readChan listener)
  when (fixed app) (void (readChan (appEvents app)))

announce :: Handler
announce app n = atomically $ do
  listener <- dupTChan (appNews app)
  writeTChan (appNews app) $! Event n n
  void (readTChan listener)

-- Threads

-- | The addition comes after the call, so each request leaves a frame.
acceptLoop :: MVar Int -> IO Int
acceptLoop requests = do
  n <- takeMVar requests
  rest <- if n < 0 then return 0 else acceptLoop requests
  return $! n + rest
{-# NOINLINE acceptLoop #-}

superviseLoop :: MVar Int -> IO ()
superviseLoop requests =
  (takeMVar requests >> superviseLoop requests) `catch` \(ErrorCall _) -> superviseLoop requests
{-# NOINLINE superviseLoop #-}

-- | Passes the request to a loop in another thread, which the first request starts.
passTo :: (App -> IO a) -> Handler
passTo loop app n = do
  when (n == 1) $ forkIO (void (loop app)) >>= (`labelThread` "acceptor")
  putMVar (appRequests app) n

orFlatLoop :: (MVar Int -> IO a) -> App -> IO a
orFlatLoop loop app = (if fixed app then forever . takeMVar else loop) (appRequests app)

data Session = Session !Int ![Int]

forkSession :: Handler
forkSession app n = do
  done <- newEmptyMVar
  _ <- forkIO $ do
    me <- myThreadId
    modifyIORef' (appSessions app) (Map.insert me (Session n (numbers 10 n)))
    when (fixed app) (modifyIORef' (appSessions app) (Map.delete me))
    putMVar done ()
  takeMVar done

awaitReply :: Handler
awaitReply app n = do
  started <- newEmptyMVar
  waiter <- forkIO (putMVar started () >> readMVar (appNever app) >> release n)
  takeMVar started
  when (fixed app) (killThread waiter)
{-# NOINLINE awaitReply #-}

-- | But for their ThreadIds, the runtime would see that nothing can wake them.
forkStuck :: Handler
forkStuck app n = do
  started <- newEmptyMVar
  worker <- forkIO (newEmptyMVar >>= \never -> putMVar started () >> takeMVar never)
  takeMVar started
  if fixed app then killThread worker else modifyIORef' (appWorkers app) (Map.insert n worker)

-- What the runtime keeps

setDeadline :: Handler
setDeadline app n = do
  manager <- getSystemTimerManager
  message <- evaluate (numbers 10 n)
  key <- registerTimeout manager 3600000000 (print message)
  when (fixed app) (unregisterTimeout manager key)
{-# NOINLINE setDeadline #-}

passToC :: Handler
passToC app n = do
  pointer <- newStablePtr $! Session n (numbers 10 n)
  when (fixed app) (freeStablePtr pointer)

foreign import ccall "wrapper" wrap :: IO () -> IO (FunPtr (IO ()))

passCallback :: Handler
passCallback app n = do
  message <- evaluate (numbers 10 n)
  wrap (print message) >>= when (fixed app) . freeHaskellFunPtr

-- | The pool outlives every request, so none of these finalizers ever runs.
borrow :: Handler
borrow app n = do
  lease <- evaluate (numbers 10 n)
  weak <- mkWeakIORef (appPool app) (release (checksum lease))
  when (fixed app) (finalize weak)
{-# NOINLINE borrow #-}

addToRegion :: Handler
addToRegion app n = do
  region <- readIORef (appRegion app)
  newer <- (if fixed app then compact else compactAdd region) (numbers 1000 n)
  writeIORef (appRegion app) newer

newBuffer :: Int -> IO (Ptr Word8)
newBuffer size = do
  buffer <- mallocBytes size
  buffer <$ fillBytes buffer 1 size

forgetToFree :: Handler
forgetToFree app _ = newBuffer 4096 >>= when (fixed app) . free

keepBuffer :: Handler
keepBuffer app _ = do
  buffer <- newBuffer 8192 >>= newForeignPtr finalizerFree
  if fixed app then finalizeForeignPtr buffer else modifyIORef' (appBuffers app) (buffer :)

-- Collections

data Claims = Claims !Int !Int !Double

cacheToken :: Handler
cacheToken app n =
  modifyIORef' (appCache app) (expire . Map.insert n (Claims n (n + 1) (fromIntegral n)))
  where
    expire = if fixed app then Map.delete (n - 100) else id

data Connection = Connection {connectionPeer :: !Int, connectionState :: ![Int]}

connect :: Handler
connect app n = do
  let !connection = Connection n (numbers 20 n)
  modifyIORef' (appConnections app) (connection :)
  modifyIORef' (appByPeer app) (Map.insert n connection)
  when (fixed app) $ do
    modifyIORef' (appConnections app) (drop 1)
    modifyIORef' (appByPeer app) (Map.delete n)

-- | Each request pushes on a stack and pops again, but ever deeper, and a pop clears no cell.
pushAndPop :: Handler
pushAndPop app n = do
  writeArray (appUndo app) (n `mod` tableSize) $! numbers 50 n
  readArray (appUndo app) (n `mod` tableSize) >>= release . checksum
  when (fixed app) (writeArray (appUndo app) (n `mod` tableSize) [])

data History = Start | Step {stepNumber :: !Int, stepBefore :: !History}

record :: Handler
record app n = modifyIORef' (appHistory app) (Step n . if fixed app then const Start else id)

handlers :: [(String, Handler)]
handlers =
  [ ("tvar", openAndClose),
    ("field", countRequest),
    ("records", tallyRequest),
    ("counters", countByKey),
    ("caf", nextPrime),
    ("stream", passTo runJobs),
    ("batches", passTo runBatches),
    ("pinned", every 20 keepRow),
    ("tickets", every 20 keepTicket),
    ("logins", every 20 keepLogin),
    ("log", every 200 appendLog),
    ("duplicates", every 20 rememberAgent),
    ("summaries", every 20 summarise),
    ("visits", every 40 keepVisit),
    ("selectors", every 40 selectVisit),
    ("abandoned", every 40 abandonVisit),
    ("environments", every 4000 reload),
    ("cleanup", addCleanup),
    ("callbacks", every 40 subscribe),
    ("arrays", every 20 queuePacket),
    ("chan", publish),
    ("tchan", announce),
    ("stack", passTo (orFlatLoop acceptLoop)),
    ("handlers", passTo (orFlatLoop superviseLoop)),
    ("sessions", every 100 forkSession),
    ("threads", every 20 awaitReply),
    ("timers", every 10 setDeadline),
    ("stable", every 10 passToC),
    ("finalizers", every 10 borrow),
    ("compact", every 400 addToRegion),
    ("malloc", every 5 forgetToFree),
    ("buffers", every 10 keepBuffer),
    ("cache", cacheToken),
    ("connections", every 10 connect),
    ("undo", every 20 pushAndPop),
    ("history", record),
    ("ledger", every 20000 reopen),
    ("stuck", every 20 forkStuck),
    ("pipe", pull),
    ("recent", remember),
    ("latest", rememberByKey),
    ("wrappers", every 10 passCallback),
    ("idle", \_ _ -> return ())
  ]

newApp :: String -> Bool -> IO App
newApp mode isFixed =
  App isFixed
    <$> newTVarIO Lazy.empty
    <*> newIORef (Stats mode 0)
    <*> newIORef (Tally 0 0)
    <*> newIORef Lazy.empty
    <*> newIORef []
    <*> table ["pinned"] (`ShortRow` Short.empty)
    <*> newIORef []
    <*> newEmptyMVar
    <*> newTQueueIO
    <*> newIORef Map.empty
    <*> newIORef 0
    <*> newIORef Map.empty
    <*> newEmptyMVar
    <*> table ["duplicates"] (const "")
    <*> table ["tickets"] (\i -> Ticket i (BS.replicate 32 (fromIntegral i)))
    <*> table ["logins"] (\i -> Login i (Text.pack (show i)))
    <*> table ["summaries"] id
    <*> table ["visits", "selectors", "abandoned"] (\i -> Visit i i)
    <*> newChan
    <*> (if isFixed then newBroadcastTChanIO else newTChanIO)
    <*> newIORef (return ())
    <*> newIORef []
    <*> newIORef Map.empty
    <*> table ["callbacks"] (const release)
    <*> newIORef 0
    <*> (compact [] >>= newIORef)
    <*> newIORef BS.empty
    <*> newArray (0, if mode == "undo" then tableSize else 0) []
    <*> newIORef Start
    <*> newIORef (Ledger [] [])
    <*> newIORef Map.empty
    <*> newIORef Done
    <*> newIORef []
    <*> newIORef Map.empty
  where
    table :: [String] -> (Int -> a) -> IO (IORef (IntMap.IntMap a))
    table modes value =
      newIORef $! IntMap.fromList [(i, value i) | mode `elem` modes, i <- [0 .. tableSize - 1]]
{-# NOINLINE newApp #-}

serve :: Handler -> App -> Int -> IO ()
serve handler app done = do
  finished <- isEOF
  unless finished $ do
    count <- readLn
    mapM_ (handler app) [done + 1 .. done + count]
    performMajorGC
    putStrLn "ok"
    serve handler app (done + count)
{-# NOINLINE serve #-}

main :: IO ()
main = withGhcDebug $ do
  hSetBuffering stdout LineBuffering
  mode : products : rest <- getArgs
  writeIORef catalogue
    $! Map.fromList [(i, Product i (fromIntegral i)) | i <- [1 .. read products]]
  handler <- maybe (fail ("unknown mode " ++ mode)) return (lookup mode handlers)
  app <- newApp mode (rest == ["fixed"])
  putStrLn "ready"
  serve handler app 0
  readIORef catalogue >>= print . Map.size
