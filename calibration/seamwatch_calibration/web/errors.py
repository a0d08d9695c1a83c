"""Errors as replies, in the language of the page that asked."""

from starlette.requests import Request
from starlette.responses import JSONResponse

from seamwatch.errors import BadFile
from seamwatch.files import LimitExceeded
from seamwatch_calibration.site.texts import (
    Conflict,
    Language,
    Phrase,
    Question,
    Refusal,
    printable,
)


def language_of(request: Request) -> Language:
    return "zh" if request.headers.get("accept-language", "").lower().startswith("zh") else "en"


def explain(error: Exception, language: Language) -> str:
    if isinstance(error, Refusal):
        return error.phrase.spoken(language)
    if isinstance(error, BadFile):
        return Phrase(f"file.{error.fault}", name=error.name).spoken(language)
    if isinstance(error, LimitExceeded):
        limit = f"{error.limit:,}"
        return Phrase(f"limit.{error.kind}", name=error.name, limit=limit).spoken(language)
    return Phrase("refusal.untranslated", cause=error).spoken(language)


def refused(request: Request, error: Exception, status: int = 400) -> JSONResponse:
    """`key` and `values` are for a page that can do something about it."""
    answer: dict[str, object] = {"error": explain(error, language_of(request))}
    if isinstance(error, Refusal):
        names = {name: it for name, it in error.phrase.values.items() if isinstance(it, str)}
        answer |= {"key": error.key, "values": {name: printable(names[name]) for name in names}}
    elif isinstance(error, BadFile):
        answer["key"] = error.fault
    statuses: dict[type, int] = {Conflict: 409, Question: 428}
    return JSONResponse(answer, statuses.get(type(error), status))
