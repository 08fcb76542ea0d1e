"""Each incoming message gets one turn, and one reply under one id."""

from collections import Counter, defaultdict

# These turns call no tool, so each goes on after so many interruptions.
_MAX_RESUMES = 10


def _check_turn(number, turn, model_calls, copies):
    if not turn.finished:
        yield f"turn unfinished: {turn.id} is {turn.status}"
        return
    if model_calls > turn.attempt:
        yield f"turn repeated: question {number} reached the model {model_calls} times"
    sent = [delivery for delivery in turn.deliveries if delivery.status == "sent"]
    if not sent or (turn.status == "succeeded" and not copies):
        yield f"reply lost: question {number}, recorded as {turn.deliveries}"
    # When a turn's last attempt is lost the person is told so, and its late result may follow.
    elif len(sent) > 1 and turn.attempt <= _MAX_RESUMES:
        yield f"reply under several ids: question {number}"
    # Telegram cannot drop a repeat by its id, so the record must own up to one.
    elif copies > 1 and not any(delivery.possible_duplicate for delivery in sent):
        yield f"reply repeated: question {number}, {copies} times"
    if copies and turn.status != "succeeded":
        yield f"reply unfounded: question {number}, whose turn is {turn.status}"


def check_turns(evidence):
    conversation = evidence.conversation
    model_calls, copies = Counter(conversation.model_calls), Counter(conversation.replies)
    turns = defaultdict(list)
    for turn in conversation.turns:
        turns[turn.job.prompt].append(turn)
    for number in range(1, conversation.asked + 1):
        mine = turns.pop(f"question {number}", [])
        answers = copies.pop(f"answer {number}", 0)
        if not mine:
            yield f"turn missing: question {number}"
        elif len(mine) > 1:
            yield f"turn doubled: question {number}"
        else:
            yield from _check_turn(number, mine[0], model_calls[number], answers)
    yield from (f"turn unfounded: {prompt}" for prompt in turns)

    # What is left are the texts which say that a turn gave no reply.
    failed = [turn for turn in conversation.turns if turn.status != "succeeded"]
    corrected = [turn for turn in conversation.turns if len(turn.deliveries) > 1]
    if copies.total() < len(failed):
        yield f"reply lost: {len(failed)} turns failed, and the person was told of {copies.total()}"
    if copies and not failed and not corrected:
        yield f"reply unfounded: {list(copies)}"
