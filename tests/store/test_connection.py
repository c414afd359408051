import os
import signal
import threading

import pytest

from kernelindex_etl.store.connection import connect


def test_ctrl_c_during_a_query_is_a_keyboard_interrupt(tmp_path):
    ctrl_c = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt), connect(tmp_path) as connection:
        ctrl_c.start()
        for _ in range(1000):
            connection.execute("SELECT sum(hash(range) % 7) FROM range(20_000_000)")
