{-# LANGUAGE ExistentialQuantification #-}

-- | Lets @census@ and @ghcdebug@ look at this program's heap while it runs.
--
-- > main = withGhcDebug $ do ...
--
-- If the stub cannot listen, it says why on standard error and the action runs all the same.
module GHC.Debug.Stub
  ( -- * Listening for clients
    withGhcDebug
  , withGhcDebugUnix
  , withGhcDebugTCP
  , withGhcDebugX
  , SocketAddr (..)
    -- * Pointing at values
  , saveClosures
  , Box (..)
    -- * Waiting for a client
  , pause
  , resume
  ) where

import Control.Concurrent
import Control.Exception
import Control.Monad (void, when)
import Foreign hiding (void)
import Foreign.C
import GHC.Conc (labelThread)
import qualified GHC.Foreign
import GHC.IO.Encoding (getFileSystemEncoding)
import System.Exit (ExitCode (..))
import System.IO (hPutStrLn, stderr)
import System.Mem (performMajorGC)
import System.Posix.Types (Fd (..))

-- | Where to listen.
data SocketAddr
  = -- | A host and a TCP port.
    SocketAddrIp !String !Word16
  | -- | The path of a Unix socket.
    SocketAddrUnix !String
  deriving (Show, Eq)

-- | Any value. It is not evaluated.
data Box = forall a. Box a

-- | Runs an action while listening at @$GHC_DEBUG_SOCKET@, or else where @ghcdebug list@ looks.
withGhcDebug :: IO a -> IO a
withGhcDebug = serving (listenUnix nullPtr)

-- | Runs an action while listening on a Unix socket, which admits the same user and root.
withGhcDebugUnix :: String -> IO a -> IO a
withGhcDebugUnix path = serving (withName path listenUnix)

-- | Runs an action while listening on TCP. Program and client both need @$GHC_DEBUG_TOKEN@.
withGhcDebugTCP :: String -> Word16 -> IO a -> IO a
withGhcDebugTCP host port = serving (withName host (`listenTcp` port))

-- | 'withGhcDebugUnix' or 'withGhcDebugTCP'.
withGhcDebugX :: SocketAddr -> IO a -> IO a
withGhcDebugX (SocketAddrUnix path) = withGhcDebugUnix path
withGhcDebugX (SocketAddrIp host port) = withGhcDebugTCP host port

-- | Keeps any number of values alive, as the saved objects that a client can start from. They
-- replace those of the call before.
saveClosures :: [Box] -> IO ()
saveClosures boxes = do
  -- Whatever the list throws, it throws before anything is allocated.
  let count = foldr seq () boxes `seq` length boxes
  count `seq` mask_ $ do
    array <- mallocArray (max 1 count)
    let store index (Box value) = newStablePtr value >>= pokeElemOff array index . castStablePtrToPtr
    mapM_ (uncurry store) (zip [0 ..] boxes)
    save array (fromIntegral count)

-- | Collects garbage, then blocks this thread until a client has inspected the heap or another
-- thread calls 'resume'. It returns at once if the stub is not listening.
pause :: IO ()
pause = performMajorGC >> takeTicket >>= wait
  where
    wait ticket = do
      paused <- isPaused ticket
      when (toBool paused) (threadDelay 20000 >> wait ticket)

-- | Ends every 'pause' that is waiting. Otherwise it does nothing.
resume :: IO ()
resume = passTickets

withName :: String -> (CString -> IO (Ptr Server)) -> IO (Ptr Server)
withName name use = handle warn $ do
  encoding <- getFileSystemEncoding
  GHC.Foreign.withCString encoding name use
  where
    warn :: IOException -> IO (Ptr Server)
    warn _ = nullPtr <$ hPutStrLn stderr ("ghcdebug-stub: not listening: cannot encode " ++ show name)

serving :: IO (Ptr Server) -> IO a -> IO a
serving listen action = do
  mask_ $ do
    first <- firstUse
    when (toBool first) (newForeignPtr atExit nullPtr >>= void . newStablePtr)
  if rtsSupportsBoundThreads
    then listening listen (const action)
    else do
      bell <- openBell
      if bell < 0
        then action
        else listening listen $ \server ->
          if server == nullPtr then action else answering bell action

-- | As 'bracket', but the clients are told whether the action failed.
listening :: IO (Ptr Server) -> (Ptr Server -> IO a) -> IO a
listening listen use = mask $ \restore -> do
  server <- listen
  result <- restore (use server) `catch` \problem -> do
    close server (fromBool (fromException problem /= Just ExitSuccess))
    throwIO problem
  result <$ close server 0

-- | Without @-threaded@, only a Haskell thread can stop the runtime: by making a foreign call.
answering :: Fd -> IO a -> IO a
answering bell = bracket_ attend leaveBell
  where
    attend = do
      first <- attendBell
      when (toBool first) (forkIOWithUnmask (\unmask -> unmask answer) >>= (`labelThread` "ghcdebug-stub"))
    answer = do
      threadWaitRead bell
      next <- answerBell
      when (next == 2) (handle (\BlockedIndefinitelyOnMVar -> pure ()) (newEmptyMVar >>= takeMVar))
      when (next /= 0) answer

data Server

foreign import ccall safe "ghcdebug_stub_listen_unix" listenUnix :: CString -> IO (Ptr Server)
foreign import ccall safe "ghcdebug_stub_listen_tcp" listenTcp :: CString -> Word16 -> IO (Ptr Server)
foreign import ccall safe "ghcdebug_stub_close" close :: Ptr Server -> CBool -> IO ()
foreign import ccall unsafe "ghcdebug_stub_first_use" firstUse :: IO CBool
foreign import ccall "&ghcdebug_stub_at_exit" atExit :: FinalizerPtr ()
foreign import ccall unsafe "ghcdebug_stub_bell" openBell :: IO Fd
foreign import ccall unsafe "ghcdebug_stub_attend_bell" attendBell :: IO CBool
foreign import ccall unsafe "ghcdebug_stub_leave_bell" leaveBell :: IO ()
foreign import ccall safe "ghcdebug_stub_answer_bell" answerBell :: IO CInt
foreign import ccall unsafe "ghcdebug_stub_save" save :: Ptr (Ptr ()) -> CSize -> IO ()
foreign import ccall safe "ghcdebug_stub_pause" takeTicket :: IO Word64
foreign import ccall unsafe "ghcdebug_stub_is_paused" isPaused :: Word64 -> IO CBool
foreign import ccall unsafe "ghcdebug_stub_resume" passTickets :: IO ()
