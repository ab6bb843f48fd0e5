//! Every kind of phrase, with the types of its subjects and its [template](super::wording).
//!
//! Names and roles are a part of the interface, and stay. The words may change at will. The kinds after
//! `@help` say what to do. A template is for plain IR and for each language that has none of its own.
//! The role `aside` is for a detail that does not make a finding another one.

use super::Kind;

macro_rules! catalogue {
    (@kind $is_help:literal $name:ident ($($role:ident: $ty:ty),*) $template:literal
        $($($language:ident)|+ => $own:literal)*) => {
        pub fn $name($($role: impl Is<$ty>),*) -> Phrase {
            Phrase { kind: $name::KIND, subjects: vec![$($role.subject()),*] }
        }

        pub mod $name {
            use crate::phrase::{Entry, Kind};

            pub const KIND: Kind = Kind(&Entry {
                name: stringify!($name),
                is_help: $is_help,
                roles: &[$(stringify!($role)),*],
                template: concat!("⟦", $template, "⟧"),
                own: &[$($((crate::language::Language::$language, concat!("⟦", $own, "⟧")),)+)*],
            });
        }
    };
    (
        $($name:ident ($($role:ident: $ty:ty),* $(,)?) = $template:literal
            $(, $($language:ident)|+ => $own:literal)*;)*
        @help
        $($help:ident ($($help_role:ident: $help_ty:ty),* $(,)?) = $help_template:literal
            $(, $($help_language:ident)|+ => $help_own:literal)*;)*
    ) => {
        #[allow(unused_imports)]
        use crate::{Location, phrase::{Is, Local, Phrase, types::*}};

        $(catalogue!(@kind false $name ($($role: $ty),*) $template $($($language)|+ => $own)*);)*
        $(catalogue!(@kind true $help ($($help_role: $help_ty),*) $help_template
            $($($help_language)|+ => $help_own)*);)*

        pub(super) const KINDS: &[super::Kind] = &[$($name::KIND,)* $($help::KIND,)*];
    };
}

mod attributes;
mod checks;
mod command;
mod common;
mod divergence;
mod kernels;
mod legality;
mod linking;
mod memory;
mod misses;
mod reading;
mod registers;
mod request;
mod source;
mod specializing;
mod units;

macro_rules! topics {
    ($($topic:ident),*) => {
        /// A function for each kind, which makes a phrase of it.
        pub mod say {
            pub use super::{$($topic::*),*};
        }

        pub fn kinds() -> impl Iterator<Item = Kind> {
            [$($topic::KINDS),*].into_iter().flatten().copied()
        }
    };
}

topics! {
    attributes, checks, command, common, divergence, kernels, legality, linking, memory, misses,
    reading, registers, request, source, specializing, units
}
