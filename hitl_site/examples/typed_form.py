"""A Pydantic `response_schema` becomes a form, and its answer comes back as that model."""

from datetime import date
from decimal import Decimal
from typing import Literal, Self

from langgraph.graph import START, StateGraph
from langgraph.types import interrupt
from pydantic import BaseModel, Field, model_validator
from typing_extensions import TypedDict


class Request(BaseModel):
    """Ask the warehouse how an order will be shipped."""

    order_id: str = Field("ORD-001", min_length=1, title="Order ID")


class Address(BaseModel):
    street: str = Field(min_length=1)
    city: str = Field(min_length=1)


class Parcel(BaseModel):
    contents: str = Field(min_length=1)
    weight: Decimal = Field(gt=0, le=500, title="Weight (kg)")


class Shipment(BaseModel):
    service: Literal["standard", "express", "freight"] = "standard"
    ship_on: date = Field(title="Ship on")
    address: Address
    parcels: list[Parcel] = Field(min_length=1)
    insured: bool = False
    note: str | None = Field(None, description="Printed on the label.", max_length=200)

    # No JSON Schema can say this. An answer that breaks it reopens the form with the message.
    @model_validator(mode="after")
    def send_heavy_parcels_by_freight(self) -> Self:
        if self.service != "freight" and any(parcel.weight > 30 for parcel in self.parcels):
            raise ValueError("A parcel above 30 kg must go by freight")
        return self


class State(TypedDict, total=False):
    order_id: str
    shipment: dict[str, object]
    result: str


def plan_shipment(state: State) -> State:
    shipment = interrupt(f"How will {state['order_id']} be shipped?", response_schema=Shipment)
    weight = sum(parcel.weight for parcel in shipment.parcels)
    plan = f"{weight} kg to {shipment.address.city} on {shipment.ship_on} ({shipment.service})."
    return {"shipment": shipment.model_dump(), "result": plan}


builder = StateGraph(State, input_schema=Request)
builder.add_node(plan_shipment)
builder.add_edge(START, "plan_shipment")
graph = builder.compile()
