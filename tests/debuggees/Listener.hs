-- | Listens on the socket that is its standard input, and so becomes the peer of its clients.
module Main (main) where

import Control.Concurrent (threadDelay)
import Control.Monad (forever)
import Foreign.C
import System.IO (hFlush, stdout)

main :: IO ()
main = listen 0 1 >>= print >> hFlush stdout >> forever (threadDelay 1000000)

foreign import ccall unsafe "listen" listen :: CInt -> CInt -> IO CInt
