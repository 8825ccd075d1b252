"""Words for a person, in which a caller's text can't pass for ours."""

import json

from thalweg.runtime.approvals import Approval


def escaped(text: str) -> str:
    """One line, with terminal codes, line breaks and direction marks spelt out."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def describe(approval: Approval) -> str:
    """All that a yes would allow. Nothing is cut short, and the questions come last, by the prompt."""
    effects, review = approval.effects, approval.review
    spend = f"about {effects.cpu_seconds:,.0f} CPU seconds and {effects.disk_bytes / 1e6:,.0f} MB"
    rows = [
        ("Caller", approval.caller.name),
        ("Tool", approval.tool),
        ("Request", json.dumps(approval.arguments, ensure_ascii=False)),
        *(("Reads", str(path)) for path in effects.reads),
        *(("Creates", str(path)) for path in effects.creates),
        *(("Overwrites", str(path)) for path in effects.overwrites),
        *(("Starts", " ".join([str(each.path), *each.arguments])) for each in effects.commands),
        *([("Spends", spend)] if effects.cpu_seconds or effects.disk_bytes else []),
        *([("Guardian", f"{review.outcome} ({review.reviewer})")] if review else []),
        ("Expires", f"{approval.expires.astimezone():%Y-%m-%d %H:%M %Z}"),
        *(("Asks to", question.reason) for question in approval.questions),
    ]
    return "\n".join([f"Approval {approval.id}", *(f"  {label:<12}{escaped(text)}" for label, text in rows)])
