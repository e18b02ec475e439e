{-# LANGUAGE BangPatterns, CPP, MagicHash, UnboxedTuples #-}
{-# OPTIONS_GHC -Wno-unused-top-binds -fno-full-laziness #-}
-- | @Bench SHAPE MEGABYTES@ builds a heap of about that size, says "ready", and answers lines:
--
-- > gc             the seconds that one major collection takes
-- > sample         likewise, with a sample for +RTS -hT
-- > work SECONDS   for the map: how many updates it does in that time
--
-- The shapes "service" and "compiler" need libraries, and so -DWITH_SERVICE and -DWITH_COMPILER.
module Main (main) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.Bits
import qualified Data.ByteString.Char8 as B
import Data.IORef
import qualified Data.List as List
import qualified Data.Map.Strict as Map
import qualified Data.Text as T
import Foreign.StablePtr
import GHC.Clock (getMonotonicTime)
import GHC.Exts (mkWeakNoFinalizer#)
import GHC.IO (IO (..))
import GHC.IOArray
import GHC.IORef (IORef (..))
import GHC.STRef (STRef (..))
import GHC.Weak (Weak (..))
import System.Environment
import System.Exit
import System.IO
import System.Mem
#ifdef WITH_STUB
import GHC.Debug.Stub
#endif
#ifdef WITH_SERVICE
import qualified Data.Aeson as Aeson
import qualified Data.HashMap.Strict as HashMap
#endif
#ifdef WITH_COMPILER
import Control.Monad.IO.Class (liftIO)
import qualified GHC
#endif

data Record = Record !Int !T.Text Double Record | NoRecord
data Cell = Cell !Int !(IORef Cell) | NoCell
data Node = Node !Int !(IORef Node) !(IORef Node) | NoNode

foreign import ccall safe "sample_heap" sampleHeap :: IO ()

hold :: a -> IO ()
hold = void . newStablePtr

-- | A strict list of @make 1 .. make n@.
listOf :: (Int -> a) -> Int -> [a]
listOf make = go []
  where
    go !rest 0 = rest
    go !rest n = let !x = make n in go (x : rest) (n - 1)

records :: Int -> Record
records n = List.foldl' add NoRecord [1 .. n]
  where
    add rest i = let !d = fromIntegral i in Record i (T.copy (T.pack ("customer-" ++ show i))) d rest

step :: Int -> Int -> Int
step = (+)
{-# NOINLINE step #-}

descend :: MVar () -> Int -> IO Int
descend gate 0 = putMVar gate () >> newEmptyMVar >>= \never -> hold never >> takeMVar never
descend gate depth = descend gate (depth - 1) >>= \ !below -> pure $! below + depth
{-# NOINLINE descend #-}

-- | The first half of splitmix64.
mix :: Int -> Int
mix i = let z = (i `xor` (i `shiftR` 30)) * 0x3f58476d1ce4e5b9 in (z `xor` (z `shiftR` 27)) .&. maxBound

-- | Lets @n@ objects settle in the old generation, and gives them in random order. Under +RTS -c
-- they stay where they are, however they are linked afterwards.
settled :: Int -> a -> (Int -> IO a) -> IO (Int -> IO a)
settled n none make = do
  array <- newIOArray (0, n - 1) none
  forM_ [0 .. n - 1] $ \i -> make i >>= evaluate >>= unsafeWriteIOArray array i
  performMajorGC >> performMajorGC
  forM_ [1 .. n - 1] $ \i -> do
    let j = mix i `mod` (i + 1)
    x <- unsafeReadIOArray array i
    unsafeReadIOArray array j >>= unsafeWriteIOArray array i
    unsafeWriteIOArray array j x
  pure (unsafeReadIOArray array)

scatteredList :: Int -> IO ()
scatteredList n = do
  at <- settled n NoCell (\i -> Cell i <$> newIORef NoCell)
  forM_ [1 .. n - 1] $ \i -> do
    Cell _ next <- at (i - 1)
    at i >>= writeIORef next
  at 0 >>= hold

scatteredGraph :: Int -> IO ()
scatteredGraph n = do
  at <- settled n NoNode (\i -> Node i <$> newIORef NoNode <*> newIORef NoNode)
  forM_ [1 .. n - 1] $ \i -> do
    Node _ next other <- at (i - 1)
    at i >>= writeIORef next
    at (mix (i + n) `mod` n) >>= writeIORef other
  at 0 >>= hold

-- | Bytes that do not compress.
noise :: Int -> Int -> B.ByteString
noise seed size = fst (B.unfoldrN size next (mix seed))
  where
    next state = Just (toEnum (state `shiftR` 20 .&. 255), mix (state + 1))

-- | Each key is alive only as the value of the weak pointer before it.
weakChain :: Int -> IO ()
weakChain n = do
  end <- newIORef NoCell
  foldM link end [1 .. n] >>= hold
  where
    link value i = do
      key <- newIORef NoCell
      cell <- evaluate (Cell i value)
      weakOn key cell >>= hold
      pure key

weakOn :: IORef a -> b -> IO (Weak b)
weakOn (IORef (STRef key)) value = IO $ \s -> case mkWeakNoFinalizer# key value s of
  (# s', weak #) -> (# s', Weak weak #)

#ifdef WITH_SERVICE
-- | A user, a token, a decoded request, a reply and, for some, a summary that nobody has asked for.
data Session = Session !T.Text !B.ByteString !Aeson.Value !B.ByteString Int

session :: Int -> IO Session
session i = do
  request <- either die pure (Aeson.eitherDecodeStrict' (B.pack json))
  let summary = length (show request)
  evaluate (Session user (noise i 32) request reply (if even i then summary else 0))
  where
    user = T.copy (T.pack ("user-" ++ show (mix i `mod` 1000000)))
    reply = B.concat (replicate (1 + mix (i + 1) `mod` 8) (B.pack (take 90 json)))
    json = concat ["{\"id\":", show i, ",\"email\":\"u", show (mix i), "@example.org\",\"paid\":true,\"items\":[", items, "]}"]
    items = List.intercalate "," [item (mix (i + k)) | k <- [0 .. mix i `mod` 3]]
    item r = concat ["{\"sku\":\"sku-", show (r `mod` 99991), "\",\"price\":", show (r `mod` 500), ".95}"]

-- | Fills a table, and then replaces as many sessions at random, so that they differ in age.
service :: Int -> IO ()
service n = do
  sessions <- newIORef HashMap.empty
  hold sessions
  forM_ [0 .. 2 * n - 1] $ \i -> do
    new <- session i
    let name = T.copy (T.pack ("session-" ++ show (if i < n then i else mix i `mod` n)))
    modifyIORef' sessions (HashMap.insert name new)
#endif

#ifdef WITH_COMPILER
-- | GHC with a project of @n@ modules loaded as GHCi loads it. GHC_LIBDIR is its library folder.
compiler :: Int -> IO ()
compiler n = do
  forM_ [1 .. n] $ \i -> writeFile ("M" ++ show i ++ ".hs") (source i)
  libraries <- getEnv "GHC_LIBDIR"
  GHC.runGhc (Just libraries) $ do
    flags <- GHC.getSessionDynFlags
    _ <- GHC.setSessionDynFlags flags {GHC.hscTarget = GHC.HscInterpreted, GHC.ghcLink = GHC.LinkInMemory}
    GHC.guessTarget ("M" ++ show n) Nothing >>= GHC.addTarget
    loaded <- GHC.load GHC.LoadAllTargets
    when (GHC.failed loaded) $ liftIO (die "the project does not compile")
    GHC.getSession >>= liftIO . hold
  where
    source i = unlines $ ("{-# LANGUAGE DeriveDataTypeable #-} module M" ++ show i ++ " where") : imports i ++ concatMap (declare i) "abcdef"
    imports i = ["import qualified Data.Map as Map", "import Data.Data"] ++ ["import M" ++ show (i - 1) | i > 1]
    declare i letter =
      map (concatMap (\c -> if c == '@' then letter : show i else [c]))
        [ "data T@ = A@ {name@ :: String, parts@ :: Map.Map Int T@} | B@ Int Double | C@ (Maybe T@) [T@]",
          "  deriving (Eq, Ord, Show, Read, Data)",
          "size@ t = case t of {A@ s m -> length s + sum (fmap size@ m); B@ k _ -> k; C@ x xs -> sum (map size@ (maybe xs (: xs) x))}"
        ]
#endif

-- | Each divisor is the bytes of one element.
build :: IORef (Map.Map Int Int) -> String -> Int -> IO ()
build table shape bytes = case shape of
  "map" -> writeIORef table $! Map.fromDistinctAscList [(k, k + 1) | k <- [1000 .. 999 + bytes `div` 80]]
  "list" -> evaluate (listOf (+ 1000) (bytes `div` 40)) >>= hold
  "records" -> evaluate (records (bytes `div` 136)) >>= hold
  "thunks" -> do
    total <- newIORef 0
    forM_ [1000 .. 999 + bytes `div` 32] $ \i -> modifyIORef total (`step` i)
    hold total
  "array" -> do
    let n = bytes `div` 24
    array <- newIOArray (0, n - 1) 0
    forM_ [0 .. n - 1] $ \i -> unsafeWriteIOArray array i $! i + 1000
    hold array
  "pinned" -> evaluate (listOf (\i -> B.replicate (64 + i `mod` 8) 'x') (bytes `div` 167)) >>= hold
  "stacks" -> do
    gate <- newEmptyMVar
    replicateM_ 64 $ forkIO (void (descend gate (bytes `div` 64 `div` 16))) >> takeMVar gate
  "scattered-list" -> scatteredList (bytes `div` 40)
  "scattered-graph" -> scatteredGraph (bytes `div` 64)
  "noise" -> evaluate (listOf (`noise` 1000) (bytes `div` 1100)) >>= hold
  "weak-chain" -> weakChain (bytes `div` 88)
#ifdef WITH_SERVICE
  "service" -> service (bytes `div` 2200)
#endif
#ifdef WITH_COMPILER
  "compiler" -> compiler (max 1 ((bytes - 20000000) `div` 1300000))
#endif
  _ -> die ("no shape " ++ shape)

timed :: IO () -> IO ()
timed action = do
  start <- getMonotonicTime
  action
  getMonotonicTime >>= print . subtract start

work :: IORef (Map.Map Int Int) -> Double -> IO ()
work table seconds = do
  end <- (+ seconds) <$> getMonotonicTime
  size <- Map.size <$> readIORef table
  let go !done = do
        forM_ [done .. done + 999] $ \i -> modifyIORef' table (Map.insert (1000 + mix i `mod` size) i)
        now <- getMonotonicTime
        if now < end then go (done + 1000) else print (done + 1000)
  go 0

main :: IO ()
main = withStub $ do
  hSetBuffering stdout LineBuffering
  [shape, megabytes] <- getArgs
  table <- newIORef Map.empty
  hold table
  build table shape (read megabytes * 1000000)
  performMajorGC
  putStrLn "ready"
  requests <- lines <$> getContents
  forM_ requests $ \request -> case words request of
    ["gc"] -> timed performMajorGC
    ["sample"] -> timed sampleHeap
    ["work", seconds] -> work table (read seconds)
    _ -> die ("no request " ++ request)

withStub :: IO () -> IO ()
#ifdef WITH_STUB
withStub = withGhcDebug
#else
withStub = id
#endif
