{-# LANGUAGE BangPatterns #-}
{-# LANGUAGE CPP #-}
{-# LANGUAGE OverloadedStrings #-}

-- | @Web [fixed]@: a shop on warp, aeson and STM, with four leaks beside a large catalogue.
--
-- * 'sesToken' is a slice of the whole form.
-- * 'statBytes' is a lazy counter.
-- * 'auditItems' is a thunk that keeps the whole parsed order.
-- * Nothing reads 'envEvents' but its duplicates.
--
-- Each line of input is a number of customers, each of whom logs in and orders over loopback. The
-- answer is "ok". Customer N belongs to tenant N mod 5. The line "rank" stores slices of vectors.
module Main where

import Control.Concurrent.Async (withAsync)
import Control.Concurrent.STM
import Control.DeepSeq (force)
import Control.Exception (bracket, evaluate)
import Control.Monad
import Data.Aeson (Value (..), decode, encode, object, (.=))
import qualified Data.Aeson.KeyMap as KeyMap
import qualified Data.ByteString.Char8 as BC
import qualified Data.ByteString.Lazy as BL
import qualified Data.HashMap.Strict as HashMap
import qualified Data.IntMap.Strict as IntMap
import Data.Text (Text)
import qualified Data.Text as Text
import Data.Text.Encoding (decodeUtf8)
import qualified Data.Vector as Vector
#ifdef WITH_STUB
import GHC.Debug.Stub (withGhcDebug)
#endif
import Network.HTTP.Types (status200, status400)
import Network.Socket
import Network.Socket.ByteString (recv, sendAll)
import Network.Wai
import Network.Wai.Handler.Warp (defaultSettings, openFreePort, runSettingsSocket)
import System.Environment (getArgs)
import System.IO
import System.Mem (performMajorGC)

#ifndef WITH_STUB
withGhcDebug :: IO a -> IO a
withGhcDebug = id
#endif

data Session = Session {sesUser :: !Int, sesTenant :: !Text, sesToken :: !Text}

data Stats = Stats {statRequests :: !Int, statBytes :: Int}

data Audit = Audit {auditUser :: !Int, auditItems :: Int}

data Event = Ordered {eventUser :: !Int, eventNote :: !Text}

data Product = Product {productName :: !Text, price :: !Double}

data Env = Env
  { envFixed :: !Bool,
    envCatalogue :: !(HashMap.HashMap Int Product),
    envSessions :: !(TVar (HashMap.HashMap Int Session)),
    envStats :: !(TVar Stats),
    envAudit :: !(TVar (IntMap.IntMap Audit)),
    envEvents :: !(TChan Event),
    envBest :: !(TVar (IntMap.IntMap (Vector.Vector Product)))
  }

-- | Customers come back, so the tables stop at this many entries.
customers :: Int
customers = 5000

tenants :: Vector.Vector Text
tenants = Vector.fromList ["acme", "globex", "initech", "umbrella", "wonka"]

login :: Env -> Int -> BL.ByteString -> STM ()
login env user form = modifyTVar' (envSessions env) (HashMap.insert user session)
  where
    token = fst (Text.breakOn "&" (decodeUtf8 (BL.toStrict form)))
    tenant = tenants Vector.! (user `mod` Vector.length tenants)
    session = Session user tenant (if envFixed env then Text.copy token else token)

countItems :: Value -> Int
countItems (Object fields) | Just (Array items) <- KeyMap.lookup "items" fields = length items
countItems _ = 0
{-# NOINLINE countItems #-}

order :: Env -> Int -> Value -> STM ()
order env user parsed = do
  let audit = if envFixed env then Audit user $! countItems parsed else Audit user (countItems parsed)
  modifyTVar' (envAudit env) (IntMap.insert user audit)
  listener <- dupTChan (envEvents env)
  writeTChan (envEvents env) $! Ordered user (Text.replicate 40 (Text.pack (show user)))
  void (readTChan listener)

countBytes :: Env -> Int -> STM ()
countBytes env !size
  | envFixed env = modifyTVar' (envStats env) $ \(Stats n total) -> Stats (n + 1) $! total + size
  | otherwise = modifyTVar' (envStats env) $ \(Stats n total) -> Stats (n + 1) (total + size)

application :: Env -> Application
application env request respond = do
  body <- strictRequestBody request
  atomically (countBytes env (fromIntegral (BL.length body)))
  status <- case (pathInfo request, decode body) of
    (["login", user], _) -> status200 <$ atomically (login env (number user) body)
    (["order", user], Just parsed) -> status200 <$ atomically (order env (number user) $! force parsed)
    _ -> return status400
  respond (responseLBS status [("Content-Length", "0")] "")
  where
    number = read . Text.unpack

-- | Keeps the best three of each of a hundred rankings.
rank :: Env -> IO ()
rank env = forM_ [1 .. 100] $ \day -> do
  ranking <- Vector.generateM 1000 (\n -> evaluate (Product "ranked" (fromIntegral (n * day))))
  let best = (if envFixed env then Vector.force else id) (Vector.take 3 ranking)
  atomically (modifyTVar' (envBest env) (IntMap.insert day best))

post :: Socket -> String -> BC.ByteString -> IO ()
post server path body = do
  let headers = "POST " ++ path ++ " HTTP/1.1\r\nContent-Length: " ++ show (BC.length body)
  sendAll server (BC.pack headers <> "\r\n\r\n" <> body)
  reply <- recv server 4096
  unless ("HTTP/1.1 200" `BC.isPrefixOf` reply) (fail (show reply))

visit :: Socket -> Int -> IO ()
visit server n = do
  let user = show (n `mod` customers)
      items = [object ["product" .= (n + i), "amount" .= i] | i <- [1 .. 4 :: Int]]
  post server ("/login/" ++ user) (BC.pack ("token" ++ show (1000000 + n)) <> BC.replicate 2000 '&')
  post server ("/order/" ++ user) (BL.toStrict (encode (object ["items" .= items])))

drive :: Env -> Int -> Int -> IO ()
drive env port done = do
  finished <- isEOF
  unless finished $ do
    line <- getLine
    count <- if line == "rank" then 0 <$ rank env else readIO line
    bracket (socket AF_INET Stream defaultProtocol) close $ \server -> do
      connect server (SockAddrInet (fromIntegral port) (tupleToHostAddress (127, 0, 0, 1)))
      mapM_ (visit server) [done + 1 .. done + count]
    performMajorGC
    putStrLn "ok"
    drive env port (done + count)

newEnv :: Bool -> IO Env
newEnv fixed =
  Env fixed (HashMap.fromList [(n, productOf n) | n <- [1 .. 100000]])
    <$> newTVarIO HashMap.empty
    <*> newTVarIO (Stats 0 0)
    <*> newTVarIO IntMap.empty
    <*> (if fixed then newBroadcastTChanIO else newTChanIO)
    <*> newTVarIO IntMap.empty
  where
    productOf n = Product (Text.pack ("product " ++ show n)) (fromIntegral n / 2)
{-# NOINLINE newEnv #-}

main :: IO ()
main = withGhcDebug $ do
  hSetBuffering stdout LineBuffering
  env <- getArgs >>= newEnv . (== ["fixed"]) >>= evaluate
  (port, listener) <- openFreePort
  withAsync (runSettingsSocket defaultSettings listener (application env)) $ \_ -> do
    putStrLn "ready"
    drive env port 0
  print (HashMap.size (envCatalogue env))
