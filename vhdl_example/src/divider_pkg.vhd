library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;


package divider_pkg is

  -- Set to true to plant a bug to hunt for. README.md describes it.
  constant plant_bug : boolean := false;

  function negate_if(value : u_unsigned; condition : std_ulogic) return u_unsigned;

end package;

package body divider_pkg is

  function negate_if(value : u_unsigned; condition : std_ulogic) return u_unsigned is
  begin
    if condition then
      return (not value) + 1;
    end if;

    return value;
  end function;

end package body;
