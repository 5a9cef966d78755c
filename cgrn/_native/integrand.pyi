from typing_extensions import CapsuleType

from cgrn._native.evaluator import Evaluator

def as_capsule(network: Evaluator) -> CapsuleType: ...
