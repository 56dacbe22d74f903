"""The first program of a Python server's image: `python -S hireable_start.py NODE APP`.

It becomes the server, or else `NODE APP` where the environment has a secret or lacks a variable. It holds no rule of its
own: the build wrote what Node would do with each variable into hireable_plan.py. Each import here delays every session.
"""

import os
import sys

# With PYTHONSAFEPATH set, Python does not look beside the script.
sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))

from hireable_plan import PLAN

APP = os.path.dirname(sys.path[0])


def fill(template: str, given: str = "") -> str:
    return template.replace(PLAN["marks"]["app"], APP).replace(PLAN["marks"]["given"], given)


def supervise(server: int) -> None:
    """Linux drops a signal that process 1 does not handle, and gives it every orphan. Few servers expect either."""
    import signal

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda received, _: os.kill(server, received))
    while True:
        ended, status = os.wait()
        if ended == server:
            code = os.waitstatus_to_exitcode(status)
            os._exit(code if code >= 0 else 128 - code)


env = dict(os.environ)
for name in PLAN["names"]:
    given = env.pop(name, None)
    outcome = PLAN["unset" if given is None else "given" if given else "empty"]
    if name in outcome["needNode"]:
        os.execvp(sys.argv[1], sys.argv[1:])
    if name in outcome["values"]:
        env[name] = fill(outcome["values"][name], given or "")

if os.getpid() == 1 and (child := os.fork()):
    supervise(child)
os.chdir(os.path.join(APP, PLAN["cwd"]))
os.execve(sys.executable, [sys.executable, *map(fill, PLAN["args"])], env)
