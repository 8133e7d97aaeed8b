import os
import signal
import subprocess
import sys


def run_fit_as(statement, **streams):
    script = (
        f'from mmcaam import cli; cli.fit.run = lambda _: {statement}; cli.main(["fit", "a", "--out", "b"])'
    )
    return subprocess.run([sys.executable, '-c', script], stderr=subprocess.PIPE, check=False, **streams)


def test_ctrl_c_ends_with_a_line():
    done = run_fit_as('exec("raise KeyboardInterrupt")')
    assert (done.returncode, done.stderr.strip()) == (-signal.SIGINT, b'Stopped. Add --resume to continue.')


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = run_fit_as('print("row")', stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b'')
