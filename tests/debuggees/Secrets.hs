{-# LANGUAGE BangPatterns #-}
{-# OPTIONS_GHC -fno-full-laziness -fno-cse #-}

-- | Reads one secret for each place where a program can keep one, hides it there, and says "ready".
-- Each secret is a line of eight letters, so it also fits in a machine word.
module Main (main) where

import Control.Concurrent
import Control.Exception (evaluate)
import Control.Monad
import qualified Data.ByteString.Char8 as B
import qualified Data.ByteString.Short as Short
import Data.Char (ord)
import Data.IORef
import Foreign.StablePtr (newStablePtr)
import GHC.Arr (listArray)
import GHC.Compact (compact, getCompact)
import GHC.Conc (ThreadStatus (..), labelThread, threadStatus)
import GHC.Debug.Stub
import System.Mem (performMajorGC)
import System.Mem.Weak (mkWeak)

data Account = Account !String !Int

{- HLINT ignore Witness "Use newtype instead of data" -}
data Witness = Witness !Int

foreign import ccall safe "say_ready_and_wait" sayReadyAndWait :: IO ()

hold :: a -> IO ()
hold value = evaluate value >>= void . newStablePtr

-- | The word whose bytes in memory spell the secret.
asWord :: String -> Int
asWord = foldr (\letter rest -> ord letter + 256 * rest) 0
{-# NOINLINE asWord #-}

forced :: [a] -> [a]
forced items = foldr seq () items `seq` items

add3 :: Int -> Int -> Int -> Int
add3 !a !b !c = a + b * c
{-# NOINLINE add3 #-}

-- | Keeps a word in a stack frame while it waits.
waitWith :: IO Int -> Int -> IO Int
waitWith wait !word = wait >>= \ !other -> pure $! other + word
{-# NOINLINE waitWith #-}

-- | Leaves a word all over the part of the stack that is then no longer used.
litter :: Int -> Int -> IO Int
litter 0 _ = pure 0
litter depth word = waitWith (litter (depth - 1) word) word
{-# NOINLINE litter #-}

blocked :: IO a -> IO ThreadId
blocked action = do
  thread <- forkIO (void action)
  let wait = threadStatus thread >>= \status -> when (status == ThreadRunning) (yield >> wait)
  thread <$ wait

-- | A weak pointer that knows its key only through a thunk, which is evaluated afterwards.
weakThroughThunk :: Int -> IO (IO ())
weakThroughThunk n = do
  cell <- newIORef (Just (Witness (asWord (show n))))
  key <- maybe (Witness 0) (\(Witness m) -> Witness (m + 1)) <$> readIORef cell
  value <- evaluate (Witness n)
  _ <- mkWeak key value Nothing
  holder <- newIORef key
  pure (readIORef holder >>= evaluate >>= \evaluated -> writeIORef holder evaluated >> hold holder)
{-# NOINLINE weakThroughThunk #-}

main :: IO ()
main = withGhcDebug $ do
  [pinned, unpinned, field, closure, frame, unused, label, string, numbers, compacted, garbage] <-
    replicateM 11 (forced <$> getLine)
  gate <- newEmptyMVar
  hold gate
  hold (B.pack pinned)
  hold (Short.toShort (B.pack unpinned))
  let !account = Account (forced string) (asWord field)
      !captured = asWord closure
  hold (add3 captured)
  _ <- blocked (waitWith (takeMVar gate) (asWord frame))
  thread <- blocked (litter 20 (asWord unused) >>= evaluate >> takeMVar gate >> pure ())
  labelThread thread label
  hold (forced (map ord numbers))
  -- These two each run on through several megablocks.
  hold (B.concat (replicate 300000 (B.pack pinned)))
  hold (listArray (1, 300000 :: Int) (repeat account))
  region <- compact (Account compacted (asWord compacted), [1000 .. 20000 :: Int])
  saveClosures [Box account, Box $! fst (getCompact region)]
  finishWeak <- weakThroughThunk (length string)
  let !dead = asWord (reverse garbage)
  performMajorGC >> performMajorGC
  -- From here on no collection runs, so all this stays as it is.
  replicateM_ 100 yield -- Finalizers run now, and not after "ready".
  finishWeak
  _ <- newIORef (Witness dead) >>= readIORef >>= evaluate
  _ <- newIORef () >>= \key -> mkWeak key (Witness dead) Nothing
  sayReadyAndWait
