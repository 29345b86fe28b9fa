"""Recipes through a real Slurm, which these tests start on loopback. `make slurm` runs them."""

import getpass
import os
import shlex
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import psutil
import pytest

from hwr.data.directory import DataWriter
from hwr.ink.ink import Ink, Sample
from hwr.jobs.cluster import cluster_pool
from hwr.jobs.step import run_step
from hwr.recognizer import ENGLISH

CONF = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
NodeName={host} NodeAddr=127.0.0.1 CPUs=8 RealMemory=32000
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=stuck Nodes=ALL State=DOWN
"""
DEMO = ["--words-a-writer", "22", "--set", "dnn.epochs=2", "--set", "dnn.word_epochs=1", "--set", "ctc.epochs=1"]
DEMO += ["--set", "dnn.hidden=64"]


def output(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout


def workers(*which):
    return [line.split()[0] for line in output("squeue", "-h", "-o", "%i %j", *which).splitlines() if " hwr-" in line]


@pytest.fixture(scope="module", autouse=True)
def slurm(until):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
            ports = one.getsockname()[1], two.getsockname()[1]
        text = CONF.format(host=socket.gethostname().split(".")[0], user=getpass.getuser(), ports=ports, folder=folder)
        Path(folder, "slurm.conf").write_text(text)
        Path(folder, "key").write_bytes(os.urandom(128))
        patch.setenv("SLURM_CONF", f"{folder}/slurm.conf")
        patch.setenv("HWR_PYTHON", sys.executable)
        patch.setenv("PATH", "/usr/sbin", prepend=":")
        files = [f"--{name}={folder}/{name.removesuffix('-file')}" for name in ("key-file", "pid-file", "seed-file")]
        daemons = [subprocess.Popen(["munged", "--foreground", "--force", f"--socket={folder}/munge", *files])]
        try:
            until(Path(folder, "munge").exists, 30)
            daemons += [subprocess.Popen([name, "-D"]) for name in ("slurmctld", "slurmd")]
            until(lambda: "idle" in output("sinfo", "-h"), 60)
            yield
            output("scancel", "--user", getpass.getuser())
            until(lambda: not output("squeue", "-h"), 60)
        finally:
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()


@pytest.fixture(autouse=True)
def no_worker_is_left(until, tmp_path):
    yield
    until(lambda: not any(str(tmp_path) in str(each.info["cmdline"]) for each in psutil.process_iter(["cmdline"])), 30)
    until(lambda: not workers(), 60)  # a job outlasts its process, and the next test would take it for its own


def site(folder, more=""):
    (folder / "site.toml").write_text(f'scheduler = "slurm"\nworkers = 2\ninterface = "lo"\n{more}')
    return folder / "site.toml"


def holds(path, text):
    return lambda: path.exists() and text in path.read_text()


def test_the_demo_matches_the_local_run_though_workers_are_cancelled(root, run, until, outcome, tmp_path):
    recipe, work, log = root / "recipes/demo/run.sh", tmp_path / "on slurm কাম", tmp_path / "driver.log"
    run(recipe, *DEMO, "--work", tmp_path / "local")
    command = shlex.join(
        map(str, [recipe, *DEMO, "--work", work, "--cluster", site(tmp_path, "[training]\ncores = 2")])
    )
    with subprocess.Popen(["sbatch", "--wait", "--mem=1G", f"--output={log}", "--wrap", command]) as driver:
        for name, text, how in (
            ("mono/log/train.1.log", "pass 1 ", ["-f", "--signal=KILL"]),
            ("dnn/log/train.log", "epoch 1:", []),
        ):
            until(lambda name=name, text=text: holds(work / "exp" / name, text)() or driver.poll() is not None)
            assert driver.poll() is None, log.read_text()
            run("scancel", *how, *workers()[: 2 if how else None])  # without --signal, as at a time limit
    assert driver.returncode == 0, log.read_text()
    for model in ("mono", "dnn"):
        assert "its share will be redone" in (work / f"exp/{model}/log/train.log").read_text()
    assert "going on after epoch" in (work / "exp/dnn/log/train.log").read_text()
    assert outcome(work) == outcome(tmp_path / "local") and not workers()


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stopping_cancels_every_job(start, until, tmp_path, stop):
    process = start(tmp_path / "w", "--words-a-writer", 1, "--cluster", site(tmp_path, '[worker]\nqueue = "stuck"'))
    until(workers)
    (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
    assert "Traceback" not in process.communicate()[1] and process.returncode
    assert not workers()


def test_ctrl_c_while_a_job_is_submitted_and_again_while_it_is_cancelled(start, tmp_path, monkeypatch):
    ctrl_c, call = "os.killpg(0, signal.SIGINT)", "answer = subprocess.check_output([real, *sys.argv[1:]], text=True)"
    for name, acts in (("sbatch", [call, ctrl_c]), ("scancel", [ctrl_c, call])):
        head = [f"#!{sys.executable}", "import os, signal, subprocess, sys", f"real = {shutil.which(name)!r}"]
        (tmp_path / name).write_text("\n".join([*head, *acts, "print(answer)"]))
        (tmp_path / name).chmod(0o755)
    before = set(workers("--states=CANCELLED"))
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(tmp_path), prepend=":")
        process = start(tmp_path / "w", "--words-a-writer", 1, "--cluster", site(tmp_path, '[worker]\nqueue = "stuck"'))
    assert "Traceback" not in process.communicate()[1] and process.returncode
    assert not workers() and set(workers("--states=CANCELLED")) - before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('[worker]\nqueue = "absent"', "invalid partition"),
        ('patience = 0.03\n[worker]\nqueue = "stuck"', "has started none of the jobs"),
        ('setup = ["no-such-module load"]', "no-such-module: command not found"),
    ],
)
def test_a_job_that_never_works_gives_a_message(demo, until, tmp_path, settings, message):
    assert (
        message in demo(tmp_path / "w", "--words-a-writer", 1, "--cluster", site(tmp_path, settings), ok=False).stderr
    )
    until(lambda: not workers(), 30)


def test_a_real_error_names_its_job_cause_and_log(hwr, tmp_path):
    with DataWriter(tmp_path / "data") as data:
        data.add(Sample("a", Ink.from_strokes([[[0, 0], [0, 9]]]), "cat", "w"))
    (tmp_path / "words.txt").write_text("cat\n€")
    command = "decode", ENGLISH, tmp_path / "data", tmp_path / "out", "--lexicon", tmp_path / "words.txt"
    message = hwr(*command, env={"HWR_CLUSTER": str(site(tmp_path))}, ok=False).stderr
    assert "EURO SIGN" in message and f"The job decode.1 failed. Its log is {tmp_path}/out/log/decode.1.log" in message


def test_a_worker_stops_its_task_when_the_driver_is_killed(start, until, tmp_path):
    (work := tmp_path / "w").mkdir()
    process = start(work, "--words-a-writer", 1, "--set", "gmm.passes=1000", "--cluster", site(tmp_path))
    until((work / "exp/mono/log/train.1.log").exists)
    os.killpg(process.pid, signal.SIGKILL)
    until(lambda: not workers(), 60)


def test_a_worker_ends_when_it_is_cancelled_just_as_the_driver_closes(until, tmp_path):
    def body(step):
        (worker,) = map(psutil.Process, pool.map(step, lambda _: os.getpid(), [0]))
        worker.suspend()  # as on a busy node, so that it hears of both at once
        until(lambda: worker.status() == psutil.STATUS_STOPPED, 30)
        worker.terminate()
        threading.Timer(0.5, os.kill, (worker.pid, signal.SIGCONT)).start()
        pool.executor.closing.close()
        until(lambda: not worker.is_running(), 10)

    with cluster_pool(site(tmp_path), 1) as pool:
        assert run_step("end", tmp_path, body, inputs=[], settings={})


def test_ports_answer_nobody_without_the_certificate(tmp_path):
    def body(step):
        (worker,) = pool.map(step, lambda _: os.getpid(), [0])
        (keys,) = tmp_path.glob(".steps/keys-*")
        assert keys.stat().st_mode & 0o077 == 0
        ports = [
            c.laddr for pid in (None, worker) for c in psutil.Process(pid).net_connections() if c.status == "LISTEN"
        ]
        anonymous = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        anonymous.check_hostname, anonymous.verify_mode = False, ssl.CERT_NONE
        assert len(ports) >= 2
        for address in ports:
            for wrap in (anonymous.wrap_socket, lambda plain: plain):
                for page in ("status", "json/identity.json", "info/main/workers.html", "metrics", "health"):
                    try:
                        with wrap(socket.create_connection(address, 1)) as connection:
                            connection.sendall(f"GET /{page} HTTP/1.0\r\n\r\n".encode())
                            answer = connection.recv(100)
                    except (ssl.SSLError, ConnectionError, TimeoutError):
                        continue
                    assert answer[:1] in (b"", b"\x15") or b" 404 " in answer  # 0x15 begins an alert of TLS

    with cluster_pool(site(tmp_path), 1) as pool:
        assert run_step("look", tmp_path, body, inputs=[], settings={})
