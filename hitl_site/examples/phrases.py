"""What each example says in its own words, so that pages can show it in the reader's language."""

from django.utils.translation import gettext_noop as _

from workflows.lib import phrasebook

# By the part of a question in which they stand, so that a user's text is never taken for one.
# A label names or describes the workflow, a node, a field or an option, as pages spell it.
PHRASES = {
    "ask": {"label": [_("Ask"), _("Ask a person to approve some details.")]},
    "order_risk": {
        "message": [_("The amount is above the review limit of %(limit)s.")],
        "fault": [
            _("An amount has at most 18 decimal places."),
            _("Write the currency as three letters, such as CNY."),
        ],
        "label": [
            *(_("Order risk"), _("Assess risk"), _("Human review"), _("Execute order")),
            *(_("Record rejection"), _("Order ID"), _("Amount"), _("Currency")),
            *(_("Customer"), _("Placed at")),
            _("A three-letter code, such as CNY or GBP."),
            _("An order to check. Any further fields are kept as details for the reviewer."),
        ],
    },
    "feedback": {
        "prompt": [_("What do you think of this? %(idea)s, as a trial for one month")],
        "label": [
            *(_("Feedback"), _("Propose"), _("Collect feedback"), _("Record"), _("Idea")),
            _("Ask what someone thinks of an idea."),
        ],
    },
    "plan_approval": {
        "prompt": [_("Carry out this plan?")],
        "label": [
            *(_("Plan approval"), _("Draft plan"), _("Review plan"), _("Execute plan")),
            *(_("Drop plan"), _("approve"), _("reject"), _("revise"), _("Task")),
            _("Get a plan for a task, and have it approved before it is carried out."),
        ],
    },
    "two_questions": {
        "prompt": [
            _("What should we write about “%(topic)s”?"),
            _("What must the announcement cover?"),
            _("What must the tutorial cover?"),
            _("What must the case study cover?"),
        ],
        "label": [
            *(_("Two questions"), _("Interview"), _("Write brief"), _("announcement")),
            *(_("tutorial"), _("case study"), _("Topic"), _("Work out the brief for an article.")),
        ],
    },
    "gate": {
        "prompt": [_("Go ahead with this action?")],
        "label": [
            *(_("Gate"), _("Confirm"), _("Proceed"), _("Stop"), _("low"), _("medium"), _("high")),
            *(_("Action"), _("Risk level"), _("Ask before an action is taken.")),
        ],
    },
    "review_draft": {
        "prompt": [_("Review this notice")],
        "label": [
            *(_("Review draft"), _("Write draft"), _("Review"), _("Subject"), _("Day")),
            _("Draft a notice to customers, and have it reviewed."),
        ],
    },
    "dangerous_tool": {
        "action": [_("Delete old records from %(table)s")],
        "warning": [_("Deleted records cannot be restored.")],
        "label": [
            *(_("Dangerous tool"), _("Choose tool"), _("Tools"), _("Report"), _("Table")),
            *(_("Older than (days)"), _("Clear old records out of a table.")),
        ],
    },
    "validate_answer": {
        "prompt": [_("Is this answer accurate?")],
        "label": [
            *(_("Validate answer"), _("Look up"), _("Validate"), _("Question")),
            _("Answer a customer, and have the answer checked."),
        ],
    },
    "subgraph_approval": {
        "prompt": [_("Approve this spending?")],
        "label": [
            *(_("Subgraph approval"), _("Price"), _("Budget check"), _("Sign off"), _("Purchase")),
            *(_("Quantity"), _("Unit price (EUR)")),
            _("Buy something, once the spending is approved."),
        ],
    },
    "parallel_signoffs": {
        "prompt": [
            _("Does legal sign off?"),
            _("Does finance sign off?"),
            _("Does security sign off?"),
        ],
        "label": [
            *(_("Parallel signoffs"), _("Legal"), _("Finance"), _("Security"), _("Conclude")),
            *(_("Contract"), _("Collect the sign-offs for a contract.")),
        ],
    },
    "debug_pause": {
        "prompt": [_("Before the search")],
        "label": [
            *(_("Debug pause"), _("Parse"), _("Inspect"), _("Search"), _("Query")),
            _("Search the catalogue, with a stop before the search runs."),
        ],
    },
    "typed_form": {
        "prompt": [_("How will %(order)s be shipped?")],
        "label": [
            *(_("Typed form"), _("Plan shipment"), _("Shipment"), _("Service"), _("standard")),
            *(_("express"), _("freight"), _("Ship on"), _("Address"), _("Street"), _("City")),
            *(_("Parcels"), _("Contents"), _("Weight (kg)"), _("Insured"), _("Note")),
            *(_("Printed on the label."), _("Order ID")),
            _("Ask the warehouse how an order will be shipped."),
        ],
    },
    "notify_once": {
        "prompt": [_("Refund this order?")],
        "description": [_("%(reason)s\n\nThe amount must be above 0, and at most %(most)s.")],
        "label": [
            *(_("Notify once"), _("Review"), _("Notify customer"), _("Pay"), _("Order ID")),
            *(_("Amount"), _("Amount (GBP)"), _("Reason")),
            _("Ask for a refund. The reviewer may lower the amount."),
        ],
    },
    "refund": {
        "description": [_("This pays money back to the customer.")],
        "label": [
            *(_("Refund"), _("Model"), _("Tools"), _("Order Id"), _("Amount"), _("Currency")),
            *(_("Reason"), _("Pay an amount back to the customer.")),
        ],
    },
    "assistant": {
        "description": [_("This cannot be undone.")],
        "label": [
            *(_("Assistant"), _("Model"), _("Tools"), _("Path"), _("Subject"), _("Body")),
            _("Delete a file in the folder, for good."),
            _("Send a plain-text email to one address."),
        ],
    },
    "weather": {
        "description": [_("Is this the right city?")],
        "label": [
            *(_("Weather"), _("Model"), _("Review"), _("Run tool"), _("City")),
            _("Get today's forecast for one city."),
        ],
    },
}


def register() -> None:
    for name, by_part in PHRASES.items():
        for part, known in by_part.items():
            phrasebook.register(f"{__package__}.{name}:graph", part, known)
