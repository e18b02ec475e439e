-- | Holds known numbers of a few constructors, for the tests of the census command and its API.
--
-- Commands: "grow N" adds N orders, and "clear" drops them. With an argument it grows by itself
-- for that many ticks, and then exits with the status in the second.
module Main (main) where

import Control.Concurrent (threadDelay)
import Control.Exception (evaluate)
import Control.Monad (replicateM_, unless)
import Data.IORef (IORef, newIORef, readIORef, writeIORef)
import qualified Data.List as List
import Foreign.StablePtr (newStablePtr)
import GHC.Debug.Stub (Box (..), saveClosures, withGhcDebug)
import System.Environment (getArgs)
import System.Exit (ExitCode (..), exitWith)
import System.IO (BufferMode (..), hSetBuffering, isEOF, stdout)

data Order = Order !Int !Int

data Saved = Saved !Int !Int

data Odd = !Int :+: !Int | !Int :\. !Int | Größe !Int !Int

-- | Puts n evaluated elements before a list.
prepend :: (Int -> a) -> Int -> [a] -> IO [a]
prepend make n rest = evaluate (List.foldl' (\list i -> let x = make i in x `seq` x : list) rest [1 .. n])
{-# NOINLINE prepend #-}

grow :: IORef [Order] -> Int -> IO ()
grow orders n = readIORef orders >>= prepend (\i -> Order i i) n >>= writeIORef orders

obey :: IORef [Order] -> IO ()
obey orders = do
  ended <- isEOF
  unless ended $ do
    command <- words <$> getLine
    case command of
      ["grow", n] -> grow orders (read n)
      _ -> writeIORef orders []
    putStrLn "done"
    obey orders

main :: IO ()
main = withGhcDebug $ do
  hSetBuffering stdout LineBuffering
  orders <- newIORef []
  grow orders 1000
  odds <- mapM (\make -> prepend (\i -> make i i) 500 []) [(:+:), (:\.), Größe]
  _ <- newStablePtr (orders, odds)
  prepend (\i -> Saved i i) 30 [] >>= saveClosures . map Box
  putStrLn "ready"
  arguments <- map read <$> getArgs
  case arguments of
    [ticks, status] -> do
      replicateM_ ticks (grow orders 1000 >> threadDelay 20000)
      unless (status == 0) (exitWith (ExitFailure status))
    _ -> obey orders
