"""A loopback TCP relay that adds a round-trip delay without limiting bandwidth."""

import contextlib
import queue
import socket
import threading
import time
from collections.abc import Iterator


def relay(source: socket.socket, sink: socket.socket, delay: float) -> None:
    in_flight: queue.Queue[tuple[float, bytes]] = queue.Queue()

    def deliver() -> None:
        with contextlib.suppress(OSError):
            while (item := in_flight.get())[1]:
                time.sleep(max(0.0, item[0] - time.monotonic()))
                sink.sendall(item[1])
            sink.shutdown(socket.SHUT_WR)

    threading.Thread(target=deliver, daemon=True).start()
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 20):
            in_flight.put((time.monotonic() + delay, data))
    in_flight.put((0.0, b""))


@contextlib.contextmanager
def delayed(path: str, round_trip: float) -> Iterator[str]:
    """Gives a tcp:// target that leads to the Unix socket at `path`."""

    def accept(server: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while True:
                client = server.accept()[0]
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                stub = socket.socket(socket.AF_UNIX)
                stub.connect(path)
                for ends in ((client, stub), (stub, client)):
                    threading.Thread(target=relay, args=(*ends, round_trip / 2), daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=accept, args=(server,), daemon=True).start()
        yield f"tcp://127.0.0.1:{server.getsockname()[1]}"
