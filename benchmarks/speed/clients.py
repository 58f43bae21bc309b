"""Customers and supervisors over HTTP. Like the chat page, a customer refetches only on a server event."""

import json
import socket
import time
from dataclasses import dataclass
from http.client import HTTPConnection
from uuid import uuid4


class HttpClient:
    def __init__(self, port, token):
        self.port, self.token = port, token
        self.connection = HTTPConnection("127.0.0.1", port, timeout=120)

    def call_api(self, path, body=None, token=None):
        headers = {"Authorization": f"Bearer {token or self.token}", "Content-Type": "application/json"}
        payload = None if body is None else json.dumps(body).encode()
        self.connection.request("GET" if body is None else "POST", f"/api/v1{path}", payload, headers)
        response = self.connection.getresponse()
        content = json.loads(response.read())
        if response.status == 429:
            time.sleep(int(response.headers["Retry-After"]))
            self.connection.close()
            return self.call_api(path, body, token)
        assert response.status < 300, f"{path}: {response.status} {content}"
        return content


@dataclass
class Timing:
    """Durations in seconds. The customer and the supervisor respond immediately, so human time is excluded."""

    to_receipt: float
    to_end_of_turn: float
    approval_to_receipt: float


class CustomerClient(HttpClient):
    def __init__(self, port, token, order, variant):
        super().__init__(port, token)
        self.order, self.id = order, self.call_api(f"/conversations?variant={variant}", {})["id"]
        self.path = f"/conversations/{self.id}"
        self.events = socket.create_connection(("127.0.0.1", port), timeout=120)
        self.events.sendall(f"GET {self.call_api(self.path)['live_url']} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
        self.wait_for_event()
        self.connection.close()  # the server drops a connection that idles

    def close(self):
        self.events.close()
        self.connection.close()

    def wait_for_event(self):
        while b"data:" not in (chunk := self.events.recv(65536)):
            assert chunk, "the live stream ended"

    def wait_until(self, condition):
        while True:
            self.wait_for_event()
            if condition(conversation := self.call_api(self.path)):
                return conversation

    def send_message(self, text):
        self.call_api(f"{self.path}/messages", {"text": text, "client_id": uuid4().hex})

    def time_status_question(self):
        started_at = time.perf_counter()
        self.send_message(f"Where is my order {self.order['number']}?")
        assert "was delivered" in self.wait_until(lambda conversation: not conversation["busy"])["messages"][-1]["text"]
        return time.perf_counter() - started_at

    def request_refund(self):
        self.send_message(f"The desk of order {self.order['number']} arrived broken. Please refund the $450.")
        [self.action] = self.wait_until(lambda conversation: conversation["actions"])["actions"]
        self.submit_decision("confirm")

    def submit_decision(self, verb, token=None):
        self.call_api(f"/actions/{self.action['id']}/{verb}", {"digest": self.action["digest"]}, token)

    def wait_for_receipt(self):
        return self.wait_until(
            lambda conversation: any(
                "$450.00 has been refunded" in message["text"] for message in conversation["messages"]
            )
        )

    def time_refund(self, supervisor):
        started_at = time.perf_counter()
        self.request_refund()
        approved_at = time.perf_counter()
        self.submit_decision("approve", supervisor)
        conversation, received_at = self.wait_for_receipt(), time.perf_counter()
        assert conversation["actions"][0]["state"] == "succeeded"
        if conversation["busy"]:
            self.wait_until(lambda conversation: not conversation["busy"])
        return Timing(received_at - started_at, time.perf_counter() - started_at, received_at - approved_at)
