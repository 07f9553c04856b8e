"""Check forebay on this host's GPU, and write report.md. This is the GPU bundle's check.py."""

import argparse
import importlib.util
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
TIME_LIMIT_S = 460
MAX_OVERHEAD_PERCENT = 2.0
DESCRIBE_HOST = """import torch
gpus = [torch.cuda.get_device_name(n) for n in range(torch.cuda.device_count())]
print("torch", torch.__version__, "with", ", ".join(gpus) or "no GPU")"""


@dataclass
class Outcome:
    title: str
    passed: bool
    summary: str
    output: str


class Runner:
    """Runs commands against one deadline, so that the report is written whatever hangs."""

    def __init__(self, env: dict[str, str]) -> None:
        self.env, self.began = env, time.monotonic()

    def elapsed(self) -> float:
        return time.monotonic() - self.began

    def run(self, title: str, command: list[str], limit_s: float, summary: str) -> Outcome:
        """`summary` is a pattern for the lines that say how it went. Without one it has failed."""
        print(f"{self.elapsed():4.0f} s  {title}", flush=True)
        process = subprocess.Popen(
            command,
            cwd=HERE,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        )
        try:
            output = process.communicate(timeout=min(limit_s, TIME_LIMIT_S - self.elapsed()))[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return Outcome(title, False, "ran out of time", process.communicate()[0])
        lines = [" ".join(line.split()) for line in re.findall(summary, output)]
        passed = process.returncode == 0 and bool(lines)
        return Outcome(title, passed, "; ".join(lines) or "see its output", output)


def environment(on_cpu: bool) -> dict[str, str]:
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        raise SystemExit(f"{sys.executable} has no torch")
    # The host's own packages are used where it has them, but for forebay.
    packages = [
        folder
        for folder in (HERE / "packages").iterdir()
        if folder.name == "forebay"
        or not importlib.util.find_spec(folder.name.replace("pillow", "PIL"))
    ]
    env = {**os.environ, "FOREBAY_CACHE_DIR": str(HERE / "cache"), "FOREBAY_PYTHON": sys.executable}
    # candle needs the libraries of CUDA that PyTorch has installed.
    site = Path(torch.origin).parents[1]
    libraries = [site / "torch/lib", site / "nvidia/cu13/lib"]
    for name, folders in {"LD_LIBRARY_PATH": libraries, "PYTHONPATH": packages}.items():
        env[name] = os.pathsep.join(filter(None, [*map(str, folders), env.get(name)]))
    return env | {"FOREBAY_LOAD_CUDA": "0" if on_cpu else "1"}


def check(runner: Runner, on_cpu: bool) -> list[Outcome]:
    # Without this, the tests would fall back on the simulated device and pass.
    has_gpu = r"torch 2\.11.*" if on_cpu else r"torch 2\.11.* with (?!no GPU).*"
    host = runner.run("The host", [sys.executable, "-c", DESCRIBE_HOST], 60, has_gpu)
    if not host.passed:
        return [host]
    device = "the simulated GPU" if on_cpu else "a real GPU"
    tests = runner.run("tests/cuda", ["bin/cuda", "--nocapture"], 90, r"test result: .*? failed")
    tests.passed &= f"running on {device}" in tests.output
    long_run = ["bin/cuda", "--ignored", "--nocapture"]
    corruption = runner.run("Corrupt batches", long_run, 120, r"\d+ corrupt batches in \d+")
    overlap = runner.run("Overlap", ["bin/overlap", *["--cpu"] * on_cpu], 60, r"overhead: \S+")
    if overlap.passed and not on_cpu:
        overlap.passed = float(overlap.summary.split()[1].rstrip("%")) <= MAX_OVERHEAD_PERCENT

    outcomes = [host, tests, corruption, overlap]
    pytest = [sys.executable, "-m", "pytest", "-q", "python/tests"]
    outcomes.append(runner.run("Python's tensors", pytest, 90, r"\d+ passed.*"))
    # It links the driver's library, and so cannot even start in a rehearsal.
    if (HERE / "bin/candle").exists() and not on_cpu:
        outcomes.append(
            runner.run("candle's tensors", ["bin/candle"], 60, r"test result: .*? failed")
        )
    cores = len(os.sched_getaffinity(0))
    for threads in (count for count in (1, 2, 4, 8, 16) if count <= cores):
        compare = [sys.executable, "peers/compare.py", "photos", "--forebay=bin/forebay"]
        compare += [f"--threads={threads}", "--seconds=3", "--rounds=2"]
        title = f"Images/s, MB and ratio with --threads={threads}"
        outcomes.append(runner.run(title, compare, 70, r"(?:forebay|torch-tuned)  .*"))
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpu", action="store_true", help="rehearse with the simulated GPU")
    parser.add_argument("--report", type=Path, default=Path("report.md"))
    args = parser.parse_args()
    runner = Runner(environment(args.cpu))
    outcomes = check(runner, args.cpu)

    commit = (HERE / "COMMIT").read_text().strip()
    lines = [f"# forebay {commit}: {'a rehearsal on the CPU' if args.cpu else 'GPU check'}", ""]
    lines += [f"It took {runner.elapsed():.0f} s.", "", "| Check | Result | |", "|---|---|---|"]
    lines += [f"| {o.title} | {'ok' if o.passed else 'FAILED'} | {o.summary} |" for o in outcomes]
    print(*lines, sep="\n")
    lines += [f"\n## {o.title}\n\n```text\n{o.output.strip()}\n```" for o in outcomes]
    args.report.write_text("\n".join(lines) + "\n")
    sys.exit(not all(outcome.passed for outcome in outcomes))


if __name__ == "__main__":
    main()
