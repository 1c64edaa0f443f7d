//! Sign-in with OIDC, and the credentials that Remit holds for upstreams.
