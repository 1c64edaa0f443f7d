//! Which addresses are on the public internet.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};

/// Whether a host, as a URL or a `Host` header writes it, is this machine.
pub fn is_loopback_name(name: &str) -> bool {
    name.eq_ignore_ascii_case("localhost") || as_address(name).is_some_and(|address| address.is_loopback())
}

/// The address that such a host is, unless it is a name.
pub fn as_address(name: &str) -> Option<IpAddr> {
    name.trim_start_matches('[').trim_end_matches(']').parse().ok()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressClass {
    Public,
    /// Loopback, private, link-local, reserved, or otherwise no ordinary host.
    Special,
    /// A cloud's service for its machines, which hands out credentials.
    Metadata,
}

const fn v4(a: u8, b: u8, c: u8, length: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, 0), length)
}

const fn v6(a: u16, b: u16, c: u16, length: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, c, 0, 0, 0, 0, 0), length)
}

/// IANA's special-purpose registry, and multicast. Its globally reachable entries are here too: they
/// are anycast, so the nearest server may well be inside the operator's network.
const SPECIAL_V4: [Ipv4Net; 18] = [
    v4(0, 0, 0, 8),       // this network
    v4(10, 0, 0, 8),      // private
    v4(100, 64, 0, 10),   // shared, for carriers' NAT
    v4(127, 0, 0, 8),     // loopback
    v4(169, 254, 0, 16),  // link-local
    v4(172, 16, 0, 12),   // private
    v4(192, 0, 0, 24),    // protocol assignments
    v4(192, 0, 2, 24),    // documentation
    v4(192, 31, 196, 24), // AS112
    v4(192, 52, 193, 24), // AMT
    v4(192, 88, 99, 24),  // 6to4 and 6a44 relays
    v4(192, 168, 0, 16),  // private
    v4(192, 175, 48, 24), // AS112
    v4(198, 18, 0, 15),   // benchmarking
    v4(198, 51, 100, 24), // documentation
    v4(203, 0, 113, 24),  // documentation
    v4(224, 0, 0, 4),     // multicast
    v4(240, 0, 0, 4),     // reserved, and broadcast
];

/// All of IPv6 outside this block is special, so a range that is assigned there later is refused too.
const GLOBAL_UNICAST: Ipv6Net = v6(0x2000, 0, 0, 3);

const SPECIAL_V6: [Ipv6Net; 6] = [
    v6(0x2001, 0, 0, 23),         // protocol assignments, with Teredo
    v6(0x2001, 0xdb8, 0, 32),     // documentation
    v6(0x2002, 0, 0, 16),         // 6to4
    v6(0x2620, 0x4f, 0x8000, 48), // AS112
    v6(0x3ffe, 0, 0, 16),         // the former 6bone
    v6(0x3fff, 0, 0, 20),         // documentation
];

const METADATA: [IpAddr; 10] = [
    IpAddr::V4(Ipv4Addr::new(169, 254, 169, 254)), // most clouds
    IpAddr::V4(Ipv4Addr::new(169, 254, 170, 2)),   // Amazon ECS
    IpAddr::V4(Ipv4Addr::new(169, 254, 170, 23)),  // Amazon EKS
    IpAddr::V4(Ipv4Addr::new(169, 254, 0, 23)),    // Tencent
    IpAddr::V4(Ipv4Addr::new(100, 100, 100, 200)), // Alibaba
    IpAddr::V4(Ipv4Addr::new(192, 0, 0, 192)),     // Oracle
    IpAddr::V4(Ipv4Addr::new(168, 63, 129, 16)),   // Azure, in public space
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)), // Amazon EC2
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x23)), // Amazon EKS
    IpAddr::V6(Ipv6Addr::new(0xfd20, 0xce, 0, 0, 0, 0, 0, 0x254)), // Google
];

pub fn classify(address: IpAddr) -> AddressClass {
    let special_if = |is_special| if is_special { AddressClass::Special } else { AddressClass::Public };
    match address.to_canonical() {
        address if METADATA.contains(&address) => AddressClass::Metadata,
        IpAddr::V4(address) => special_if(SPECIAL_V4.iter().any(|block| block.contains(&address))),
        IpAddr::V6(address) => {
            let [.., a, b, c, d] = address.octets();
            let embedded = classify(Ipv4Addr::new(a, b, c, d).into());
            let is_special =
                !GLOBAL_UNICAST.contains(&address) || SPECIAL_V6.iter().any(|block| block.contains(&address));
            match address.segments() {
                // NAT64 (RFC 6052), by which a network with only IPv6 reaches every IPv4 host.
                [0x64, 0xff9b, 0, 0, 0, 0, ..] => embedded,
                // ISATAP (RFC 5214) tunnels to an IPv4 address under any prefix.
                [_, _, _, _, 0 | 0x200, 0x5efe, ..] if embedded != AddressClass::Public => embedded,
                _ => special_if(is_special),
            }
        }
    }
}
