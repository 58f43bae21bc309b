"""A stateful simulator of Stripe's refund API, which the real SDK calls over loopback."""

from payments_sim.control import Control, ControlError
from payments_sim.server import Simulator

__all__ = ["Control", "ControlError", "Simulator"]
