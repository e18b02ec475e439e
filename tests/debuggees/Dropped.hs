{-# LANGUAGE BangPatterns, CPP #-}

-- | Builds a large map and is done with it, in one of several ways.
--
-- > Dropped MODE ITEMS
module Main (main) where

import Control.Exception (evaluate)
import Control.Monad
import qualified Data.Map.Strict as Map
import Foreign hiding (void)
import Foreign.C
import System.Environment (getArgs)
import System.IO
import System.Mem (performMajorGC)
#ifdef WITH_STUB
import GHC.Debug.Stub (withGhcDebug)
#else

withGhcDebug :: IO a -> IO a
withGhcDebug = id
#endif

data Item = Item !Int !Int

foreign import ccall unsafe "puts" puts :: CString -> IO CInt

foreign import ccall unsafe "fflush" fflush :: Ptr () -> IO CInt

foreign import ccall unsafe "getchar" getchar :: IO CInt

items :: Int -> Map.Map Int Item
items n = Map.fromDistinctAscList [(k, Item k 0) | k <- [1 .. n]]
{-# NOINLINE items #-}

constant :: Map.Map Int Item
constant = items 20000
{-# NOINLINE constant #-}

-- | Says "ready" without allocating, so that the registers stay as they are.
say :: CString -> IO ()
say ready = puts ready >> void (fflush nullPtr)

spin :: Ptr Int -> IO ()
spin flag = peek flag >>= \stop -> when (stop == 0) (spin flag)

-- | Leaves the map in a register and in a frame of the stack, where it is of no more use.
after :: (Int -> IO ()) -> Map.Map Int Item -> Map.Map Int Item -> IO ()
after wait first second = do
  a <- evaluate first
  b <- evaluate second
  let !size = Map.size a + Map.size b
  wait size
  print size
{-# INLINE after #-}

spinAfter, callAfter :: CString -> Ptr Int -> Map.Map Int Item -> Map.Map Int Item -> IO ()
spinAfter !ready !flag = after (\size -> poke flag (min 0 size) >> say ready >> spin flag)
callAfter !ready !flag = after (\size -> poke flag size >> say ready >> void getchar)
{-# NOINLINE spinAfter #-}
{-# NOINLINE callAfter #-}

-- | The map is in use afterwards, but only the code says so.
spinBefore :: CString -> Ptr Int -> IO ()
spinBefore !ready !flag = do
  _ <- evaluate constant
  say ready >> spin flag
  print (Map.foldl' (\total (Item a b) -> total + a + b) 0 constant)
{-# NOINLINE spinBefore #-}

spinAfterConstant :: CString -> Ptr Int -> IO ()
spinAfterConstant !ready !flag = do
  size <- evaluate (Map.size constant)
  say ready >> spin flag
  print size
{-# NOINLINE spinAfterConstant #-}

-- | Goes round a table of jumps, past which nobody can tell what it will use.
spinInCases :: CString -> Ptr Int -> Map.Map Int Item -> IO ()
spinInCases !ready !flag !kept = say ready >> go
  where
    go = do
      state <- peek flag
      case state of
        0 -> poke flag 3 >> go
        1 -> poke flag 5 >> go
        2 -> poke flag 0 >> go
        3 -> poke flag 1 >> go
        4 -> print (Map.foldl' (\total (Item a b) -> total + a + b) 0 kept)
        5 -> poke flag 6 >> go
        _ -> poke flag 2 >> go
{-# NOINLINE spinInCases #-}

main :: IO ()
main = withGhcDebug $ do
  hSetBuffering stdout LineBuffering
  [mode, size] <- getArgs
  let n = read size
  ready <- newCString "ready"
  flag <- new 0
  case mode of
    "spin" -> spinAfter ready flag (items n) (items (n + 1))
    "call" -> callAfter ready flag (items n) (items (n + 1))
    "constant" -> spinAfterConstant ready flag
    "constant-in-use" -> spinBefore ready flag
    "cases" -> spinInCases ready flag (items n)
    "collected" -> do
      pointer <- evaluate (items n) >>= newStablePtr
      performMajorGC >> freeStablePtr pointer
      replicateM_ 40 performMajorGC
      putStrLn "ready" >> void isEOF
    _ -> fail "unknown mode"
