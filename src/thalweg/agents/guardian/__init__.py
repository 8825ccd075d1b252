"""A model that reviews permission requests, and grants one use or leaves them to a person."""

from thalweg.agents.guardian.history import Entry, History, ToolCall, ToolResult
from thalweg.agents.guardian.prompt import Conversation
from thalweg.agents.guardian.reviewer import Guardian

__all__ = ["Conversation", "Entry", "Guardian", "History", "ToolCall", "ToolResult"]
