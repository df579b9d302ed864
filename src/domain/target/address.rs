//! Which IP addresses a delivery may connect to. This guards against server-side request forgery (SSRF).

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::LazyLock,
};

use ipnet::IpNet;

/// The blocked ranges: those that IANA does not mark as globally reachable, multicast, tunnels that wrap an IPv4
/// address, and Azure's host endpoint, which looks like a public address.
const NOT_PUBLIC: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12 \
    192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
    ::/3 2001::/23 2001:db8::/32 2002::/16 3fff::/20 4000::/2 8000::/1";

/// The NAT64 prefix `64:ff9b::/96`. A gateway forwards such an address to the IPv4 address in its last 32 bits.
const NAT64: [u16; 6] = [0x64, 0xff9b, 0, 0, 0, 0];

pub fn is_allowed(address: IpAddr, exceptions: &[IpNet]) -> bool {
    static BLOCKS: LazyLock<Vec<IpNet>> =
        LazyLock::new(|| NOT_PUBLIC.split(' ').map(|block| block.parse().unwrap()).collect());
    let address = match address.to_canonical() {
        IpAddr::V6(v6) if v6.segments().starts_with(&NAT64) => Ipv4Addr::from_bits(v6.to_bits() as u32).into(),
        other => other,
    };
    let within = |blocks: &[IpNet]| blocks.iter().any(|block| block.contains(&address));
    !within(&BLOCKS) || within(exceptions)
}
