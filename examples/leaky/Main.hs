-- | A pretend web service with two classic leaks: sessions that never expire, and counters that
-- are updated lazily and never read. Its cache is bounded. It runs for two minutes.
module Main (main) where

import Control.Concurrent (threadDelay)
import Control.Monad (forM_)
import Data.IORef (modifyIORef', newIORef, readIORef)
import qualified Data.IntMap.Lazy as IntMap
import qualified Data.Map.Strict as Map
import GHC.Debug.Stub (withGhcDebug)

data Session = Session !Int !Int

data Page = Page !Int !String

data Server = Server
  { sessions :: !(Map.Map Int Session),
    hits :: !(IntMap.IntMap Int),
    cache :: !(Map.Map Int Page)
  }

serve :: Int -> Server -> Server
serve request server =
  Server
    { sessions = Map.insert request (Session request route) (sessions server),
      hits = IntMap.insertWith (+) route 1 (hits server),
      cache = Map.insert (request `mod` 5000) page (cache server)
    }
  where
    route = request `mod` 10
    body = "page " ++ show request
    page = Page (length body) body

main :: IO ()
main = withGhcDebug $ do
  state <- newIORef (Server Map.empty IntMap.empty Map.empty)
  forM_ [0 .. 2400] $ \tick -> do
    forM_ [tick * 1000 .. tick * 1000 + 999] (modifyIORef' state . serve)
    threadDelay 50000
  server <- readIORef state
  print (Map.size (sessions server), sum (hits server), Map.size (cache server))
