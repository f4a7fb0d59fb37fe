"""A module that only relays: its stdio is joined to the socket in `puppet.sock` beside it."""

import os
import select
import socket

link = socket.socket(socket.AF_UNIX)
link.connect("puppet.sock")
while True:
    for source in select.select([0, link], [], [])[0]:
        data = os.read(0, 65536) if source == 0 else link.recv(65536)
        if not data:
            raise SystemExit(0)
        if source == 0:
            link.sendall(data)
        while source is link and data:
            data = data[os.write(1, data) :]
