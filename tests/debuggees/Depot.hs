-- | Two unlike maps side by side, and a record that leaks. Each line of input is a number of
-- parcels to add. It also drops the drafts, so that a later heap lacks their key.
module Main (main, Town (..)) where

import Control.Exception (evaluate)
import Control.Monad (forM_)
import Data.IORef (IORef, modifyIORef, modifyIORef', newIORef, writeIORef)
import qualified Data.Map.Strict as Map
import Foreign.StablePtr (newStablePtr)
import GHC.Debug.Stub (withGhcDebug)
import System.IO (BufferMode (..), hSetBuffering, stdout)

data Parcel = Parcel !Int !Int

data Street = Street !Int !Int

data Town = Town {highStreet :: !Street, people :: !Int}

data Draft = Draft !Int !Int

data Depot = Depot
  { parcels :: IORef (Map.Map Int Parcel),
    weight :: IORef Int,
    drafts :: IORef [Draft]
  }

receive :: Depot -> Int -> IO ()
receive depot number = do
  modifyIORef' (parcels depot) (\known -> Map.insert (Map.size known) (Parcel number number) known)
  modifyIORef (weight depot) (+ number)
{-# NOINLINE receive #-}

keepTable :: Int -> (Int -> Int -> a) -> IO ()
keepTable size make = do
  table <- evaluate (Map.fromList [(n, make n n) | n <- [1 .. size]])
  _ <- newStablePtr table
  pure ()
{-# NOINLINE keepTable #-}

main :: IO ()
main = withGhcDebug $ do
  hSetBuffering stdout LineBuffering
  keepTable 9000 Street
  keepTable 6000 (\n -> Town (Street n n))
  depot <- Depot <$> newIORef Map.empty <*> newIORef 0 <*> newIORef [] >>= evaluate
  _ <- newStablePtr depot
  forM_ [1 .. 100] $ \n -> evaluate (Draft n n) >>= modifyIORef' (drafts depot) . (:)
  forM_ [1 .. 2000] (receive depot)
  putStrLn "ready"
  requests <- lines <$> getContents
  forM_ requests $ \request -> do
    writeIORef (drafts depot) []
    forM_ [1 .. read request] (receive depot)
    putStrLn "ok"
