-- | Counts what each pointer field of a constructor holds, which shows the fields that are thunks.
--
-- > ghc Fields.hs $(pkg-config --libs ghcdebug) && ./Fields /tmp/ghc-debug.sock Main.Order
module Main (main) where

import Control.Monad (forM, forM_, unless)
import Data.List (group, sort)
import Foreign
import Foreign.C
import System.Environment (getArgs)
import System.Exit (die)

type Handle = Ptr ()
foreign import ccall "ghcdebug_error_message" message :: Handle -> IO CString
foreign import ccall "ghcdebug_target_open" open :: CString -> Handle -> Ptr Handle -> IO Handle
foreign import ccall "ghcdebug_target_freeze" freeze :: Handle -> Ptr Handle -> IO Handle
foreign import ccall "ghcdebug_heap_reader" readerOf :: Handle -> IO Handle
foreign import ccall "ghcdebug_heap_examples" examples :: Handle -> CString -> Ptr Word64 -> CSize -> Ptr CSize -> IO Handle
foreign import ccall "ghcdebug_read_edges" edges :: Handle -> Word64 -> Ptr Word64 -> Ptr Word32 -> CSize -> Ptr CSize -> IO Handle
foreign import ccall "ghcdebug_read_key" keyOf :: Handle -> Word64 -> Ptr Word64 -> Ptr CString -> IO Handle

result :: Storable a => (Ptr a -> IO Handle) -> IO a
result call = alloca $ \out -> call out >>= check >> peek out
  where check err = unless (err == nullPtr) (message err >>= peekCString >>= die)

upTo :: Int -> (Ptr Word64 -> CSize -> Ptr CSize -> IO Handle) -> IO [Word64]
upTo most call = allocaArray most $ \array ->
  result (call array (fromIntegral most)) >>= \count -> peekArray (min most (fromIntegral count)) array

main :: IO ()
main = do
  [name, constructor] <- getArgs >>= mapM newCString
  heap <- result (open name nullPtr) >>= result . freeze
  reader <- readerOf heap
  values <- upTo 10000 (examples heap constructor)
  held <- forM values $ \value -> upTo 100 (\array -> edges reader value array nullPtr)
    >>= mapM (\field -> result (keyOf reader field nullPtr) >>= peekCString)
  forM_ (group (sort (concatMap (zip [1 :: Int ..]) held))) $ \same ->
    forM_ (take 1 same) $ \(field, key) -> putStrLn (unwords ["pointer", show field, show key, show (length same)])
