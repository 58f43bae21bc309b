"""A clause can only claim a thing if it holds a concept that could stand for it, whatever the classifier guesses."""

PAYMENT = "refund credit credited money amount back charge card"
CONCESSION = "discount free fee percent save apology charge money amount credit"
GROUNDS = {
    subject: frozenset(concepts.split())
    for subject, concepts in {
        "refund": f"{PAYMENT} return",
        "credit": f"{PAYMENT} account discount",
        "cancel": "cancel undo not reject",
        "address": "address place change exchange",
        "exchange": "exchange variant another change free",
        "return": "return back refund approve arrive",
        "discount": CONCESSION,
        "order_discount": CONCESSION,
        "any": "approve approval complete request change wait human yes promise appear confirm",
    }.items()
}
