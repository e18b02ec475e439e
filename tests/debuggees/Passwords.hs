-- | Keeps many copies of its argument on a thread that is labelled with it, and says "ready".
module Main (main) where

import Control.Concurrent (myThreadId)
import Control.Exception (evaluate)
import Control.Monad (forM)
import qualified Data.ByteString.Char8 as B
import GHC.Conc (labelThread)
import GHC.Debug.Stub (withGhcDebug)
import System.Environment (getArgs)
import System.IO (hFlush, stdout)

main :: IO ()
main = withGhcDebug $ do
  [password] <- getArgs
  myThreadId >>= (`labelThread` password)
  let long = B.pack (concat (replicate 100 password))
  copies <- forM [1 .. 5000 :: Int] $ \n -> evaluate (B.copy (B.take (n + B.length long) long))
  putStrLn "ready" >> hFlush stdout
  input <- getContents
  print (length input + sum (map B.length copies))
