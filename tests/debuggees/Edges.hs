{-# LANGUAGE BangPatterns, CPP, MagicHash, UnboxedTuples #-}
{-# OPTIONS_GHC -Wno-unused-top-binds -Wno-deprecations -fno-full-laziness -fno-cse #-}
-- | Holds a different constructor alive through each kind of edge alone, beside some garbage.
--
-- It collects, lets @+RTS -hT@ take a sample, says "ready" and waits for a line:
-- @fresh@ adds data that no collection has seen; @threads@, @array@ and @deep@ add an extreme;
-- any other line just samples again. tests/support/exactness.py has the expected counts.
module Main (main) where

import Control.Concurrent
import Control.Exception
import Control.Monad
import Data.IORef
import Foreign.C
import Foreign.StablePtr
import GHC.Compact (compact, getCompact)
import GHC.Conc
import GHC.Exts
import GHC.IO (IO (..), unIO, unsafePerformIO)
import GHC.IOArray (newIOArray)
import System.IO
import System.Mem
import System.Mem.StableName
import System.Mem.Weak
#ifdef WITH_STUB
import GHC.Debug.Stub
#endif

{- HLINT ignore "Use newtype instead of data" -}
{- HLINT ignore "Avoid lambda" -}
{- HLINT ignore "Redundant evaluate" -}

data InCaf = InCaf !Int
data GarbageCaf = GarbageCaf !Int
data InThunk = InThunk !Int
data InSelector = InSelector !Int
data InFunction = InFunction !Int
data InPap = InPap !Int
data InLargePap = InLargePap !Int
data InMVar = InMVar !Int
data InTVar = InTVar !Int
data InIORef = InIORef !Int
data InArray = InArray !Int
data InSmallArray = InSmallArray !Int
data InStablePtr = InStablePtr !Int
data GarbageInCompact = GarbageInCompact !Int
data InByteCode = InByteCode !Int
data InByteCodePap = InByteCodePap !Int
data InAp = InAp !Int
data OnStack = OnStack !Int
data InLargeFrame = InLargeFrame !Int
data InOldChunk = InOldChunk !Int
data InHandler = InHandler !Int
data InForeignCall = InForeignCall !Int
data InInterruptedThunk = InInterruptedThunk !Int
data UnderBlackHole = UnderBlackHole !Int
data BehindBlackHole = BehindBlackHole !Int
data InException = InException !Int
data InTransaction = InTransaction !Int
data InRetry = InRetry !Int
data InContinuation = InContinuation !Int
data WeakKey = WeakKey !Int
data InWeakValue = InWeakValue !Int
data InWeakChain = InWeakChain !Int
data InFinalizer = InFinalizer !Int
data Garbage = Garbage !Int
data GarbageNamed = GarbageNamed !Int
data GarbageKey = GarbageKey !Int
data GarbageWeakValue = GarbageWeakValue !Int
data BehindIndirection = BehindIndirection !Int
data GarbageSpark = GarbageSpark !Int
data InPendingFinalizer = InPendingFinalizer !Int
data InShrunkArray = InShrunkArray !Int
data GarbageShrunkAway = GarbageShrunkAway !Int
data InManyThreads = InManyThreads !Int
data InHugeArray = InHugeArray !Int
data UnderMillionFrames = UnderMillionFrames !Int
data Operator = !Int :+| !Int
data Größe = Größe !Int

instance Show InException where
  show _ = "in flight"
instance Exception InException

foreign import ccall safe "sample_heap" sampleHeap :: IO ()
foreign import ccall safe "edges_sample_and_wait" sampleAndWait :: IO CInt
foreign import ccall safe "edges_block" blockInC :: IO ()

-- | Hides a value from the optimiser.
opaque :: a -> IO a
opaque x = IO (\s -> case touch# x s of s' -> (# s', x #))
{-# NOINLINE opaque #-}

-- | A marker on the heap, with a number that the compiler cannot know.
new :: (Int -> a) -> IO a
new make = opaque 1000 >>= evaluate . make
{-# NOINLINE new #-}

-- | Needs its argument, so that it is alive until here.
use :: a -> IO ()
use x = IO (\s -> (# touch# x s, () #))
{-# NOINLINE use #-}

hold :: a -> IO ()
hold = void . newStablePtr
{-# NOINLINE hold #-}

compute :: a -> (Int, Int)
compute x = unsafePerformIO (use x >> pure (1, 2))
{-# NOINLINE compute #-}

gate :: MVar ()
gate = unsafePerformIO newEmptyMVar
{-# NOINLINE gate #-}

block :: IO ()
block = readMVar gate
{-# NOINLINE block #-}

awaitStop :: ThreadId -> IO ()
awaitStop thread = do
  status <- threadStatus thread
  -- The second is that of a thread on its way to another capability.
  when (status `elem` [ThreadRunning, ThreadBlocked BlockedOnOther]) (yield >> awaitStop thread)

-- | Starts a thread, and returns once it has blocked.
parked :: IO () -> IO ThreadId
parked action = do
  thread <- forkIO action
  awaitStop thread
  hold thread
  pure thread

mixedArguments :: Int# -> a -> Double# -> Int -> IO ()
mixedArguments n x d m = use (I# n) >> use x >> use (D# d) >> use m
{-# NOINLINE mixedArguments #-}

-- More words than a small bitmap describes.
type Eight a r = a -> a -> a -> a -> a -> a -> a -> a -> r
type Many a r = Eight a (Eight a (Eight a (Eight a (Eight a (Eight a (Eight a (Eight a r)))))))

manyArguments :: Many a (Int -> IO ())
manyArguments
  a0 a1 a2 a3 a4 a5 a6 a7 b0 b1 b2 b3 b4 b5 b6 b7 c0 c1 c2 c3 c4 c5 c6 c7 d0 d1 d2 d3 d4 d5 d6
  d7 e0 e1 e2 e3 e4 e5 e6 e7 f0 f1 f2 f3 f4 f5 f6 f7 g0 g1 g2 g3 g4 g5 g6 g7 h0 h1 h2 h3 h4 h5
  h6 h7 n =
    use a0 >> use a1 >> use a2 >> use a3 >> use a4 >> use a5 >> use a6 >> use a7 >> use b0 >>
    use b1 >> use b2 >> use b3 >> use b4 >> use b5 >> use b6 >> use b7 >> use c0 >> use c1 >>
    use c2 >> use c3 >> use c4 >> use c5 >> use c6 >> use c7 >> use d0 >> use d1 >> use d2 >>
    use d3 >> use d4 >> use d5 >> use d6 >> use d7 >> use e0 >> use e1 >> use e2 >> use e3 >>
    use e4 >> use e5 >> use e6 >> use e7 >> use f0 >> use f1 >> use f2 >> use f3 >> use f4 >>
    use f5 >> use f6 >> use f7 >> use g0 >> use g1 >> use g2 >> use g3 >> use g4 >> use g5 >>
    use g6 >> use g7 >> use h0 >> use h1 >> use h2 >> use h3 >> use h4 >> use h5 >> use h6 >>
    use h7 >> use n
{-# NOINLINE manyArguments #-}

largeFrame :: Many a (IO ())
largeFrame
  a0 a1 a2 a3 a4 a5 a6 a7 b0 b1 b2 b3 b4 b5 b6 b7 c0 c1 c2 c3 c4 c5 c6 c7 d0 d1 d2 d3 d4 d5 d6
  d7 e0 e1 e2 e3 e4 e5 e6 e7 f0 f1 f2 f3 f4 f5 f6 f7 g0 g1 g2 g3 g4 g5 g6 g7 h0 h1 h2 h3 h4 h5
  h6 h7 =
    block >> use a0 >> use a1 >> use a2 >> use a3 >> use a4 >> use a5 >> use a6 >> use a7
    >> use b0 >> use b1 >> use b2 >> use b3 >> use b4 >> use b5 >> use b6 >> use b7 >> use c0
    >> use c1 >> use c2 >> use c3 >> use c4 >> use c5 >> use c6 >> use c7 >> use d0 >> use d1
    >> use d2 >> use d3 >> use d4 >> use d5 >> use d6 >> use d7 >> use e0 >> use e1 >> use e2
    >> use e3 >> use e4 >> use e5 >> use e6 >> use e7 >> use f0 >> use f1 >> use f2 >> use f3
    >> use f4 >> use f5 >> use f6 >> use f7 >> use g0 >> use g1 >> use g2 >> use g3 >> use g4
    >> use g5 >> use g6 >> use g7 >> use h0 >> use h1 >> use h2 >> use h3 >> use h4 >> use h5
    >> use h6 >> use h7
{-# NOINLINE largeFrame #-}

-- | Applies a function to 64 new markers, eight at a time.
applyMany :: (Int -> a) -> Many a r -> IO r
applyMany m =
  applyEight m >=> applyEight m >=> applyEight m >=> applyEight m
    >=> applyEight m >=> applyEight m >=> applyEight m >=> applyEight m

applyEight :: (Int -> a) -> Eight a r -> IO r
applyEight m =
  applyOne m >=> applyOne m >=> applyOne m >=> applyOne m
    >=> applyOne m >=> applyOne m >=> applyOne m >=> applyOne m

applyOne :: (Int -> a) -> (a -> r) -> IO r
applyOne make f = new make >>= evaluate . f
{-# NOINLINE applyOne #-}

descend :: Int -> IO Int
descend 0 = block >> pure 0
descend depth = descend (depth - 1) >>= \ !below -> pure $! below + depth
{-# NOINLINE descend #-}

liveCaf :: InCaf
liveCaf = unsafePerformIO (new InCaf)
{-# NOINLINE liveCaf #-}

deadCaf :: GarbageCaf
deadCaf = unsafePerformIO (new GarbageCaf)
{-# NOINLINE deadCaf #-}

mentionCaf :: Int -> IO ()
mentionCaf n = use n >> use liveCaf
{-# NOINLINE mentionCaf #-}

data Wrapped = Small (SmallMutableArray# RealWorld Any) | Bytes (MutableByteArray# RealWorld)

smallArray :: a -> IO Wrapped
smallArray x = IO $ \s -> case newSmallArray# 9# (unsafeCoerce# x) s of
  (# s', array #) -> (# s', Small array #)

values :: IO ()
values = do
  new InThunk >>= \m -> hold (compute m)
  new InSelector >>= \m -> opaque (compute m) >>= \pair -> hold (case pair of (first, _) -> first)
  new InFunction >>= \m -> evaluate (\n -> compute (m, n :: Int)) >>= hold
  mixed <- opaque mixedArguments
  new InPap >>= \m -> evaluate (mixed 0x4200100000# m 2.5##) >>= hold
  opaque manyArguments >>= applyMany InLargePap >>= hold
  new InMVar >>= newMVar >>= hold
  new InTVar >>= newTVarIO >>= hold
  new InIORef >>= newIORef >>= hold
  new InArray >>= newIOArray (0, 2000 :: Int) >>= hold
  new InSmallArray >>= smallArray >>= hold
  new InStablePtr >>= hold
  new (\n -> n :+| n) >>= hold
  new Größe >>= hold
  evaluate liveCaf >> hold mentionCaf
  -- Only the end of the list is held, and it keeps the whole region.
  region <- replicateM 20000 (new GarbageInCompact) >>= compact
  evaluate (drop 19990 (getCompact region)) >>= hold

-- | Byte code that is never run, so it needs no instructions.
byteCode :: IO ()
byteCode = do
  inCode <- new InByteCode
  IO $ \s0 -> case newByteArray# 16# s0 of
    (# s1, bitmap #) -> case unsafeFreezeByteArray# bitmap (writeIntArray# bitmap 1# 0# (writeIntArray# bitmap 0# 2# s1)) of
      (# s2, twoPointers #) -> case newArray# 1# inCode s2 of
        (# s3, pointers #) -> case unsafeFreezeArray# pointers s3 of
          (# s4, frozen #) -> case newBCO# twoPointers twoPointers frozen 2# twoPointers s4 of
            (# s5, code #) -> unIO (applyOne InByteCodePap (unsafeCoerce# code :: InByteCodePap -> Int -> Int) >>= hold) s5
  inAp <- new InAp
  IO $ \s0 -> case newByteArray# 8# s0 of
    (# s1, bitmap #) -> case unsafeFreezeByteArray# bitmap (writeIntArray# bitmap 0# 0# s1) of
      (# s2, none #) -> case newArray# 1# inAp s2 of
        (# s3, pointers #) -> case unsafeFreezeArray# pointers s3 of
          (# s4, frozen #) -> case newBCO# none none frozen 0# none s4 of
            (# s5, code #) -> case mkApUpd0# code of
              (# thunk #) -> unIO (hold (thunk :: InAp)) s5

stacks :: IO ()
stacks = do
  _ <- new OnStack >>= \m -> parked (block >> use m)
  _ <- opaque largeFrame >>= applyMany InLargeFrame >>= parked
  _ <- new InOldChunk >>= \m -> parked (descend 50000 >> use m)
  _ <- new InHandler >>= \m -> parked (block `catch` \e -> use (e :: ArithException) >> use m)
  when rtsSupportsBoundThreads $ new InForeignCall >>= \m -> void (parked (blockInC >> use m))

  interrupted <- opaque (unsafePerformIO (new InInterruptedThunk >>= \m -> block >> use m))
  parked (evaluate interrupted) >>= killThread
  hold interrupted

  contended <- opaque (unsafePerformIO (new UnderBlackHole >>= \m -> block >> use m))
  _ <- parked (evaluate contended)
  _ <- new BehindBlackHole >>= \m -> parked (evaluate contended >> use m)

  -- More entries than one chunk of the log holds.
  written <- replicateM 20 (newTVarIO Nothing)
  hold written
  _ <- parked . atomically $ do
    forM_ written $ \var -> unsafeIOToSTM (new InTransaction) >>= writeTVar var . Just
    unsafeIOToSTM block
  flag <- newTVarIO False
  hold flag
  void $ new InRetry >>= \m -> parked (atomically (readTVar flag >>= \go -> if go then unsafeIOToSTM (use m) else retry))

-- | Gives the action that lets it land: the debug runtime asserts if it exits before that.
exceptionInFlight :: IO (IO ())
exceptionInFlight = do
  release <- newEmptyMVar
  landed <- newEmptyMVar
  deaf <- parked (uninterruptibleMask_ (takeMVar release) `catch` \(InException _) -> pure ())
  _ <- parked (new InException >>= throwTo deaf >> putMVar landed ())
  pure (putMVar release () >> takeMVar landed)

continuation :: IO ()
#if __GLASGOW_HASKELL__ >= 906
continuation = IO $ \s0 -> case newPromptTag# s0 of
  (# s1, tag #) ->
    let capture = IO (control0# tag (\rest -> unIO (hold rest)))
     in prompt# tag (unIO (new InContinuation >>= \m -> opaque capture >>= \jump -> jump >>= \() -> use m)) s1
#else
continuation = pure ()
#endif

weakPointers :: IO ()
weakPointers = do
  key <- new WeakKey
  hold key
  -- The second key lives only through the first one's value.
  second <- new InWeakValue
  _ <- new InWeakChain >>= \m -> mkWeak second m Nothing
  _ <- mkWeak key second Nothing
  void $ new InFinalizer >>= \m -> mkWeakPtr key (Just (use m))

garbage :: IO ()
garbage = do
  replicateM_ 100 (new Garbage >>= use)
  evaluate deadCaf >>= use
  new GarbageNamed >>= makeStableName >>= hold
  key <- new GarbageKey
  new GarbageWeakValue >>= \m -> mkWeak key m Nothing >>= hold
{-# NOINLINE garbage #-}

-- | What a heap holds only between collections.
fresh :: IO ()
fresh = do
  thunks <- forM [1 .. 100] $ \n -> opaque (unsafePerformIO (use (n :: Int) >> new BehindIndirection))
  mapM_ evaluate thunks
  hold thunks
  spark <- new GarbageSpark >>= opaque . compute
  IO (\s -> case spark# spark s of (# s', _ #) -> (# s', () #))
  key <- new GarbageKey
  _ <- new GarbageWeakValue >>= \value -> new InPendingFinalizer >>= mkWeak key value . Just . use
  replicateM_ 100 (new Garbage >>= use)
  Small array <- new InShrunkArray >>= smallArray
  dropped <- new GarbageShrunkAway
  IO (\s -> (# shrinkSmallMutableArray# array 3# (writeSmallArray# array 7# (unsafeCoerce# dropped) s), () #))
  hold (Small array)
  bytes <- IO $ \s -> case newByteArray# 2000# s of
    (# s', b #) -> (# shrinkMutableByteArray# b 100# s', Bytes b #)
  hold bytes
{-# NOINLINE fresh #-}

command :: Char -> IO ()
command 't' = replicateM_ 100000 (new InManyThreads >>= \m -> forkIO (block >> use m)) >> void (parked block)
command 'a' = new InHugeArray >>= newIOArray (1, 2 ^ (27 :: Int) :: Int) >>= hold
command 'd' = void $ new UnderMillionFrames >>= \m -> parked (descend 1000000 >> use m)
command _ = pure ()

-- | Says "ready", and gives the first letter of the next line.
nextCommand :: IO (Maybe Char)
nextCommand = do
  putStrLn "ready" >> hFlush stdout
  end <- isEOF
  if end then pure Nothing else Just . foldr const ' ' <$> getLine

-- | Gives every runnable thread a turn, so that none changes the heap after the sample.
settle :: IO ()
settle = do
  count <- getNumCapabilities
  forM_ [0 .. count - 1] $ \capability -> forkOn capability yield >>= awaitStop

-- | With threads, all of this happens in one foreign call, so the heap stays just as it was sampled.
sampleThenCommand :: IO (Maybe Char)
sampleThenCommand = do
  replicateM_ 2 (performMajorGC >> replicateM_ 5 settle)
  if rtsSupportsBoundThreads
    then (\c -> if c < 0 then Nothing else Just (toEnum (fromIntegral c))) <$> sampleAndWait
    else sampleHeap >> nextCommand

serve :: Maybe Char -> IO ()
serve Nothing = pure ()
serve (Just 'f') = fresh >> nextCommand >>= serve
serve (Just letter) = command letter >> sampleThenCommand >>= serve

main :: IO ()
main = withStub $ do
  hold gate
  sequence_ [values, byteCode, stacks, continuation, weakPointers, garbage]
  land <- exceptionInFlight
  serve (Just ' ')
  land

withStub :: IO () -> IO ()
#ifdef WITH_STUB
withStub = withGhcDebug
#else
withStub = id
#endif
