//! Classification and matching, as pure functions. Nothing here opens a socket.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use proptest::prelude::*;
use remit_tools::egress::AddressClass::{Metadata, Public, Special};
use remit_tools::egress::{AddressClass, AddressRange, HostPattern, Origin, classify};

use super::site::guard;

/// Every block of IANA's IPv4 and IPv6 Special-Purpose Address Registries.
const REGISTRIES: &str = "
    0.0.0.0/8 0.0.0.0/32 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
    192.0.0.0/29 192.0.0.8/32 192.0.0.9/32 192.0.0.10/32 192.0.0.170/32 192.0.0.171/32 192.0.2.0/24
    192.31.196.0/24 192.52.193.0/24 192.88.99.0/24 192.88.99.2/32 192.168.0.0/16 192.175.48.0/24
    198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 255.255.255.255/32
    ::1/128 ::/128 ::ffff:0:0/96 64:ff9b::/96 64:ff9b:1::/48 100::/64 100:0:0:1::/64 2001::/23 2001::/32
    2001:1::1/128 2001:1::2/128 2001:1::3/128 2001:2::/48 2001:3::/32 2001:4:112::/48 2001:10::/28
    2001:20::/28 2001:30::/28 2001:db8::/32 2002::/16 2620:4f:8000::/48 3fff::/20 5f00::/16 fc00::/7 fe80::/10";
/// Multicast, site-local, IPv4-compatible, IPv4-translated and the 6bone.
const UNREGISTERED: &str = "224.0.0.0/4 ff00::/8 fec0::/10 ::/96 ::ffff:0:0:0/96 3ffe::/16";

fn blocks() -> Vec<IpNet> {
    REGISTRIES.split_whitespace().chain(UNREGISTERED.split(' ')).map(|block| block.parse().unwrap()).collect()
}

fn class(address: &str) -> AddressClass {
    classify(address.parse().unwrap())
}

fn origin(url: &str) -> Origin {
    Origin::of(&url.parse().unwrap()).unwrap()
}

#[test]
fn every_block_of_the_iana_registries_is_special_and_its_neighbours_are_not() {
    let (blocks, global): (_, IpNet) = (blocks(), "2000::/3".parse().unwrap());
    let step = |address, by: i8| match address {
        IpAddr::V4(address) => IpAddr::V4(address.to_bits().wrapping_add_signed(by.into()).into()),
        IpAddr::V6(address) => IpAddr::V6(address.to_bits().wrapping_add_signed(by.into()).into()),
    };
    for block in &blocks {
        assert_eq!([block.network(), block.broadcast()].map(classify), [Special; 2], "{block}");
        for neighbour in [step(block.network(), -1), step(block.broadcast(), 1)] {
            let is_ordinary = (neighbour.is_ipv4() || global.contains(&neighbour))
                && !blocks.iter().any(|block| block.contains(&neighbour));
            assert_eq!(classify(neighbour) == Public, is_ordinary, "{neighbour}, next to {block}");
        }
    }
}

#[test]
fn every_spelling_of_an_address_is_that_address() {
    let spellings = "127.0.0.1 127.1 127.0.1 2130706433 0x7f000001 0X7F.1 017700000001 0177.0.0.01 0x7f.0.0x0.1 \
        127.0.0.1. %31%32%37.0.0.1 １２７。０。０。１ ①②⑦.0.0.1";
    for spelling in spellings.split(' ') {
        assert_eq!(origin(&format!("http://{spelling}/")), origin("http://127.0.0.1/"), "{spelling}");
    }
    let others = "0 0x0 [::] [::1] [0:0:0:0:0:0:0:1] [::ffff:127.0.0.1] [::FFFF:7f00:1] [::127.0.0.1] \
        [64:ff9b::10.0.0.1] [2002:7f00:1::] 2852039166 localhost LOCALHOST. app.localhost";
    for host in spellings.split(' ').chain(others.split(' ')) {
        assert!(
            guard("docs.test", "0.0.0.0/0 ::/0").rules_out(&origin(&format!("https://{host}/"))),
            "{host}"
        );
    }
    for host in ["11.0.0.1", "0xb000001", "[2600::1]", "[64:ff9b::11.0.0.1]", "notlocalhost"] {
        assert!(!guard("", "").rules_out(&origin(&format!("https://{host}/"))), "{host}");
    }
}

#[test]
fn a_range_opens_no_metadata_address_and_nothing_to_an_unlisted_host() {
    let (wide, exact) = (guard("docs.test", "0.0.0.0/0 ::/0"), guard("docs.test", "169.254.169.254"));
    let (listed, other) = (origin("https://docs.test"), origin("https://other.test"));
    for address in
        ["169.254.169.254", "::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe", "168.63.129.16", "fd00:ec2::254"]
    {
        assert_eq!(class(address), Metadata, "{address}");
        assert!(!wide.allows_address(&listed, address.parse().unwrap()), "{address}");
    }
    assert!(exact.allows_address(&listed, "169.254.169.254".parse().unwrap()));
    assert!(wide.allows_address(&listed, "10.0.0.1".parse().unwrap()));
    assert!(!wide.allows_address(&other, "10.0.0.1".parse().unwrap()));
}

#[test]
fn a_listed_host_matches_whole_with_its_scheme_and_port() {
    let guard = guard("Docs.test *.wiki.test api.test:8443 http://plain.test bücher.test", "");
    let listed = "https://DOCS.test:443/x https://a.b.wiki.test https://api.test:8443 http://plain.test https://xn--bcher-kva.test";
    let others = "http://docs.test http://docs.test:443 https://docs.test:444 https://a.docs.test https://docs.test.evil.test \
        https://wiki.test https://evilwiki.test https://.wiki.test https://api.test https://plain.test https://evil.test/docs.test";
    listed.split(' ').for_each(|url| assert!(guard.lists(&origin(url)), "{url}"));
    others.split(' ').for_each(|url| assert!(!guard.lists(&origin(url)), "{url}"));
    for url in
        ["ftp://docs.test", "file:///x", "https://a@docs.test", "https://:b@docs.test", "https://docs.test:0"]
    {
        assert!(Origin::of(&url.parse().unwrap()).is_err(), "{url}");
    }
}

#[test]
fn a_mistake_in_a_list_is_an_error() {
    for host in [
        "",
        "*",
        "*.",
        "a.*.test",
        "*docs.test",
        ".docs.test",
        "docs.test/a",
        "a@docs.test",
        "ftp://a.test",
        "*.10.0.0.1",
    ] {
        assert!(host.parse::<HostPattern>().is_err(), "{host}");
    }
    for range in ["", "docs.test", "10.0.0.1/8", "10.0.0.0/33", "010.0.0.1", "10.1", "10.0.0.1:80"] {
        assert!(range.parse::<AddressRange>().is_err(), "{range}");
    }
}

proptest! {
    #![proptest_config(super::seeded(4000))]

    #[test]
    fn an_embedded_address_is_never_more_open_than_itself(bits: u32, block in 0..40usize) {
        let v4 = match blocks()[block] {
            IpNet::V4(block) => Ipv4Addr::from(block.network().to_bits() | (bits & block.hostmask().to_bits())),
            IpNet::V6(_) => Ipv4Addr::from(bits),
        };
        let own = classify(v4.into());
        prop_assert_eq!(own == Public, !blocks().iter().any(|block| block.contains(&IpAddr::V4(v4))));
        for prefix in ["::ffff:", "64:ff9b::", "2600::5efe:", "2600::200:5efe:"] {
            prop_assert_eq!(class(&format!("{prefix}{v4}")), own);
        }
        for prefix in ["::", "::ffff:0:", "64:ff9b:1::", "fe80::5efe:"] {
            prop_assert_ne!(class(&format!("{prefix}{v4}")), Public);
        }
        let bits = u128::from(v4.to_bits());
        let (six_to_four, teredo) = (0x2002 << 112 | bits << 80, 0x2001 << 112 | (bits ^ 0xffff_ffff));
        prop_assert_eq!([six_to_four, teredo].map(|bits| classify(Ipv6Addr::from(bits).into())), [Special; 2]);
    }

    #[test]
    fn a_host_pattern_reads_back_as_it_prints(text in r"(https?://)?(\*\.)?[a-cA0-2é.:*\[\]/-]{0,8}") {
        if let Ok(pattern) = text.parse::<HostPattern>() {
            prop_assert_eq!(pattern.to_string().parse(), Ok(pattern));
        }
    }
}
