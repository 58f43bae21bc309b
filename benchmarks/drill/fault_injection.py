"""Faults injected into the running cluster. They affect only processes that the drill started.

Each fault method's docstring is its label in the report.
"""

import random
import signal
import time
from collections import Counter

import redis

KEY_EXPIRY_SECONDS = 25 * 3600
CASES_PER_ROUND = 400


class FaultInjector:
    def __init__(self, cluster, provider, seed):
        self.cluster, self.provider, self.rng = cluster, provider, random.Random(seed)
        self.counts = Counter()

    def build_schedule(self, case_count):
        """Returns (completed case count, fault) pairs. Progress, unlike time, is the same on any machine."""
        round_faults = [self.kill_action_worker] * 3 + [self.expire_keys] * 3
        round_faults += [self.kill_turn_worker, self.kill_web, self.kill_beat]
        round_faults += [self.flush_redis, self.restart_redis, self.suspend_redis, self.crash_postgres]
        round_count = max(round(case_count / CASES_PER_ROUND), 1)
        faults = [fault for _ in range(round_count) for fault in self.rng.sample(round_faults, len(round_faults))]
        return [(case_count * index // (len(faults) + 1), fault) for index, fault in enumerate(faults, 1)]

    def inject_fault(self, fault):
        fault()
        self.counts[fault.__doc__] += 1

    def kill_action_worker(self):
        """action workers killed"""
        self.restart_process(self.rng.choice(self.cluster.action_workers))

    def kill_turn_worker(self):
        """turn workers killed"""
        self.restart_process(self.rng.choice(self.cluster.turn_workers))

    def kill_web(self):
        """web server killed"""
        self.restart_process(self.cluster.web)

    def kill_beat(self):
        """beat killed"""
        self.restart_process(self.cluster.beat)

    def restart_redis(self):
        """Redis killed and restarted empty"""
        self.restart_process(self.cluster.redis)

    def crash_postgres(self):
        """PostgreSQL crashed and restarted"""
        self.restart_process(self.cluster.postgres)

    def flush_redis(self):
        """Redis emptied"""
        with redis.from_url(self.cluster.redis.url) as client:
            client.flushall()

    def suspend_redis(self):
        """Redis frozen"""
        self.cluster.redis.signal(signal.SIGSTOP)
        time.sleep(2)
        self.cluster.redis.signal(signal.SIGCONT)

    def expire_keys(self):
        """all idempotency keys expired"""
        self.provider.advance(KEY_EXPIRY_SECONDS)

    def restart_process(self, process):
        process.kill()
        time.sleep(self.rng.random())
        process.start()
