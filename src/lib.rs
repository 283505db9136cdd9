//! The program around the engine: its commands, the HTTP API, and the server behind the dashboard.

#![recursion_limit = "256"]

pub mod api;
pub mod cli;
mod demo;
pub mod web;
