"""Brings a whole Hermes or OpenClaw home over: a reader packs it, a plan is shown, and then it is carried out."""
